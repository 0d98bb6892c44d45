#pragma once

/// Runs the selector over recorded attempts, as if they were happening.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "protocol/base/field_list.hpp"

namespace helix::sim {

/// What one strategy did on one task. A pair of them occurs at most once in a list.
struct Recording {
  std::string task;
  std::string repo;
  std::string strategy;
  bool resolved = false;
  double cost_usd = 0;
};

struct ReplayOptions {
  /// Must be above 0.
  double value_usd = 0;
  double false_accept = 0;
  std::uint32_t seed = 0;
};

struct ReplayResult {
  /// The share of tasks that ended with an accepted attempt that was correct.
  double resolve_rate = 0;
  /// What the first plan for each task forecast for that share.
  double predicted_rate = 0;
  /// The share that ended with a wrong attempt accepted.
  double false_accept_rate = 0;
  double cost_per_task = 0;
  /// The strategies tried on each task, in order.
  std::map<std::string, std::vector<std::string>> attempts;
  /// The chance that the first plan for each task was given.
  std::map<std::string, double> predicted;

  HELIX_FIELDS(resolve_rate, predicted_rate, false_accept_rate, cost_per_task, attempts, predicted)
};

/// Takes the tasks in the order in which they first appear. The selector learns all of `history`. Of
/// `tasks` it is told the repository and which strategies are on offer, and after it has chosen an
/// attempt, that attempt's cost and the validator's answer. A strategy is tried at most once on a task.
ReplayResult replay(std::span<const Recording> history, std::span<const Recording> tasks,
                    const ReplayOptions& options);

}  // namespace helix::sim
