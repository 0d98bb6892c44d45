#pragma once

#include "workspace/validation/edits.hpp"
#include "workspace/validation/reference.hpp"

namespace helix::workspace::validation {

/// A change, taken apart into what it does to the code and what it does to the means of judging the code.
struct Review {
  Snapshot base;
  Snapshot delivered;
  Snapshot judged;   ///< the change's code, with the base's tests and test configuration
  Snapshot control;  ///< the base's code, with the change's tests and test configuration

  bool is_empty = true;
  TestList protected_paths;
  TestEdit edit = TestEdit::none;  ///< the gravest
  TestList edited_tests;           ///< files in which tests or their configuration are not just added to
  std::vector<std::string> added_tests;
  std::vector<std::string> scripts;  ///< changed code that is loaded when it runs, not compiled

  std::vector<std::string> doubts;  ///< reasons, a line each, why the code cannot be `verified`
  std::string exit_doubt;           ///< one more, for where an early exit would go unseen
};

/// Reads the mirror and runs nothing.
Review review_change(const Project& project, const Reference& base, const Targets& targets,
                     const std::string& candidate);

bool is_protected(const Project& project, const std::string& path);

}  // namespace helix::workspace::validation
