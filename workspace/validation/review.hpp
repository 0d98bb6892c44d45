#pragma once

#include "workspace/validation/doubts.hpp"
#include "workspace/validation/evidence.hpp"
#include "workspace/validation/reference.hpp"

namespace helix::workspace::validation {

/// A change, taken apart into what it does to the code and what it does to the means of judging the code.
struct Review {
  Snapshot base;
  Snapshot delivered;
  Snapshot judged;   ///< the change's code, with the base's tests and test configuration
  Snapshot control;  ///< the base's code, with the change's tests and test configuration

  Reading reading;
  CodeChanges code;
  std::vector<LineRange> dependencies;  ///< the first that changes in each manifest
  std::set<std::string> test_files;     ///< all in which tests, their data or their configuration differ
  std::vector<std::string> added_tests;
  std::vector<std::string> scripts;  ///< changed code that is loaded when it runs, not compiled
};

/// Reads the mirror and runs nothing.
Review review_change(const Project& project, const Reference& base, const Targets& targets,
                     const std::string& candidate, std::string_view goal);

bool is_protected(const Project& project, const std::string& path);

}  // namespace helix::workspace::validation
