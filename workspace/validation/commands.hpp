#pragma once

#include "workspace/validation/discovery.hpp"

namespace helix::workspace::validation {

/// What some shell commands lead to through package scripts, Makefiles and shell scripts. It is found by
/// reading them, so it is a good guess and no more.
struct Reach {
  /// Every word, in lower case, with paths cut down to file names and a space on each side.
  std::string words = " ";
  std::set<std::string> package_scripts;  ///< names in a `package.json`
  std::set<std::string> makefiles;
  EntryPoints entries;

  void follow(const CommitTree& tree, const std::string& folder, std::string_view command);
};

}  // namespace helix::workspace::validation
