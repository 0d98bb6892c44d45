#pragma once

/// Made-up attempts with a known truth. The generator is logistic, so it is not the model's own.

#include <cmath>
#include <string>
#include <vector>

#include "protocol/market.hpp"
#include "sim/random.hpp"
#include "sim/replay.hpp"

namespace helix::sim {

struct Truth {
  std::string strategy;
  /// The log odds of success on a task of middling difficulty.
  double skill = 0;
  /// The median cost of an attempt.
  double cost_usd = 0.1;
  /// Added to the skill on half of the tasks and taken from it on the others; nothing shows which.
  double speciality = 0;
};

/// Every strategy on every task. Task names begin with the seed.
inline std::vector<Recording> record(const std::vector<Truth>& truths, int tasks, std::uint32_t seed,
                                     const std::string& repo = "shop") {
  Random random(seed, "truth");
  std::vector<Recording> recordings;
  for (int task = 0; task < tasks; ++task) {
    const double difficulty = 2 * random.normal();
    const double kind = random.below(2) == 0 ? 1 : -1;
    for (const Truth& truth : truths) {
      const double chance = 1 / (1 + std::exp(difficulty - truth.skill - kind * truth.speciality));
      recordings.push_back({std::to_string(seed) + "-" + std::to_string(task), repo, truth.strategy,
                            random.uniform() < chance,
                            truth.cost_usd * std::exp(0.1 * difficulty + 0.4 * random.normal())});
    }
  }
  return recordings;
}

/// The recordings as a perfect validator would have reported them.
inline std::vector<AttemptOutcome> outcomes_of(const std::vector<Recording>& recordings) {
  std::vector<AttemptOutcome> outcomes;
  outcomes.reserve(recordings.size());
  for (const Recording& one : recordings) {
    outcomes.push_back({.task = one.task,
                        .repo = one.repo,
                        .strategy = one.strategy,
                        .accepted = one.resolved,
                        .cost_usd = one.cost_usd});
  }
  return outcomes;
}

inline double rate_of(const std::vector<Recording>& recordings, const std::string& strategy) {
  double resolved = 0;
  double count = 0;
  for (const Recording& one : recordings) {
    if (one.strategy != strategy) continue;
    resolved += one.resolved ? 1 : 0;
    ++count;
  }
  return resolved / count;
}

/// A new task, with these strategies on offer and nothing said about them.
inline Situation offering(const std::vector<std::string>& strategies) {
  Situation situation{.task = "new", .repo = "shop"};
  for (const std::string& strategy : strategies) situation.candidates.push_back({.strategy = strategy});
  return situation;
}

inline double chance_of(const Selection& decision, std::size_t candidate) {
  return decision.prospects.at(candidate).forecast.chance.mean;
}

}  // namespace helix::sim
