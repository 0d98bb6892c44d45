#pragma once

#include "workspace/validation/site.hpp"
#include "workspace/validation/tree.hpp"

namespace helix::workspace::validation {

/// Throws `invalid_params` if settings contradict themselves or name what does not exist.
void check_settings(const RepoSettings& settings);

/// The suites of the settings, else those that the tree's files suggest, with `command` and `runner`
/// filled in. Throws `invalid_params` for a configured suite with no folder or no command to be found.
std::vector<Suite> find_suites(Site& site, const CommitTree& tree);

// Which of the repository's files a command starts, however it names them.

/// One command of a shell script, which must outlive this.
struct SimpleCommand {
  std::vector<std::string> words;       ///< without their quotes
  std::vector<std::string_view> rests;  ///< for each word, the script's own text after it
};

/// Paths that the tree lacks are among these if a new file there would be taken instead.
struct EntryPoints {
  std::set<std::string> run;
  std::set<std::string> loaded;  ///< imported by a command that leaves the judging to them
  std::set<std::string> probed;  ///< imported by inline code that has assertions of its own
};

/// The arguments of a linter, a compiler or a script are no entry points.
EntryPoints entry_points(const CommitTree& tree, const std::string& folder, const SimpleCommand& command);

}  // namespace helix::workspace::validation
