#pragma once

/// Commands that are judged by their exit status: lint and type checks, and the user's `--check`.

#include "workspace/validation/site.hpp"

namespace helix::workspace::validation {

struct CheckRun {
  std::string command;
  bool passed = false;
  std::string output;
  std::vector<std::string> complaints;  ///< the lines of a failure that name a place in a file

  TestResult as_test() const;

  HELIX_FIELDS(command, passed, output, complaints)
};

CheckRun run_check(Site& site, const Snapshot& snapshot, const std::string& command);

/// What `after` complains of that `before` does not, whatever the line numbers; nothing if it is no worse.
std::optional<std::string> new_complaints(const CheckRun& before, const CheckRun& after);

}  // namespace helix::workspace::validation
