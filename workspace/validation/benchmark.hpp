#pragma once

#include "workspace/validation/site.hpp"

namespace helix::workspace::validation {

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
