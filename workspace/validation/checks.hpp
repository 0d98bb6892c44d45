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

struct BenchmarkComparison {
  std::optional<BenchmarkResult> result;  ///< absent if the command failed on either side
  bool fails_before = false;
  bool is_slower = false;  ///< by more than noise explains
  std::string output;      ///< of a failure
};

/// Runs the project's benchmark on both snapshots now, since a figure from earlier was taken under
/// another load. The measure is the command's last line if that is a number, and else its time.
BenchmarkComparison compare_benchmark(Site& site, const Snapshot& before, const Snapshot& after);

}  // namespace helix::workspace::validation
