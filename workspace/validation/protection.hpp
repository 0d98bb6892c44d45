#pragma once

/// The patterns of `--protect` and of `protect` in `.helix.toml`.

#include "workspace/validation/tree.hpp"

namespace helix::workspace::validation {

/// A pattern from the command line, with a path of this machine or one through `..` turned into one from
/// the repository's `root`. Throws `invalid_params` if it lies outside. `folder` is the project's.
std::string pattern_in_repository(const std::string& given, const fs::path& root, const std::string& folder,
                                  const CommitTree& base);

/// The patterns with each `{a,b}` spelled out. Throws `invalid_params` if that gives too many.
std::vector<std::string> expand_braces(std::vector<std::string> patterns);

/// As in .gitignore: a bare name matches at any depth, and a folder stands for all that is in it.
bool pattern_covers(const std::string& pattern, const std::string& folder, const std::string& path);
bool pattern_covers_any(const std::string& pattern, const std::string& folder, const CommitTree& tree);

}  // namespace helix::workspace::validation
