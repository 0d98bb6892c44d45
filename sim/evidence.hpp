#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/market.hpp"
#include "sim/parameters.hpp"

namespace helix::sim {

/// A bid's confidence as a term of the model: 0 for an ordinary bid or none.
double confidence_term(std::optional<double> confidence);

/// An outcome in the model's terms.
struct Observation {
  std::size_t strategy = 0;
  std::size_t pairing = 0;
  int order = 0;
  bool accepted = false;
  double confidence = 0;
  /// How likely the validator's answer was if the margin was above 0, and if it was not.
  double if_able = 0;
  double if_unable = 0;
  /// Each response, and how far it is trusted: 0 for one that was not measured. The sampler fills in the
  /// margin, drops it on a task that it takes to be impossible, and lowers the weight of outliers.
  Vector<kResponses> value{};
  Vector<kResponses> weight{};
};

struct TaskEvidence {
  std::size_t repo = 0;
  std::vector<Observation> observations;
  /// The sampler's present guesses.
  Traits traits{};
  bool possible = true;
};

struct StrategyEvidence {
  Candidate offer;
  /// For each response, how often it was measured, and the sum of the measurements.
  std::array<int, kResponses> count{};
  Vector<kResponses> sum{};

  /// The log of the cost or time that its offer gives.
  std::optional<double> stated(Response response) const;
  /// That, or else the mean of what was measured.
  std::optional<double> known(Response response) const;
  /// How many times wider than usual the prior of its level is.
  double doubt(Response response) const {
    return response == kMargin || stated(response) ? 1 : kUnstatedDoubt;
  }
  bool is_free() const;
};

/// Outcomes grouped by task, with every name replaced by a position. Positions never change.
class OutcomesByTask {
 public:
  /// The position of a strategy. The first offer under a name is the one that is kept.
  std::size_t enrol(const Candidate& offer);
  /// Returns the position of the outcome's strategy.
  std::size_t add(const AttemptOutcome& outcome);

  /// A strategy that has been enrolled.
  const StrategyEvidence& strategy(const std::string& name) const { return strategies[position(name)]; }
  std::size_t position(const std::string& strategy) const { return strategy_positions_.at(strategy); }

  /// Each is absent for what has never been seen.
  std::optional<std::size_t> find_task(const std::string& name) const;
  std::optional<std::size_t> find_repo(const std::string& name) const;
  std::optional<std::size_t> find_pairing(const std::string& strategy, const std::string& repo) const;

  std::size_t repos() const { return repo_positions_.size(); }
  std::size_t pairings() const { return pairing_positions_.size(); }

  std::vector<StrategyEvidence> strategies;
  std::vector<TaskEvidence> tasks;

 private:
  std::map<std::string, std::size_t> strategy_positions_;
  std::map<std::string, std::size_t> task_positions_;
  std::map<std::string, std::size_t> repo_positions_;
  std::map<std::pair<std::string, std::string>, std::size_t> pairing_positions_;
};

}  // namespace helix::sim
