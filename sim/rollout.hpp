#pragma once

#include <cstdint>
#include <vector>

#include "protocol/market.hpp"
#include "sim/worlds.hpp"

namespace helix::sim {

/// Positions among the candidates, in the order in which to try them.
struct Lineup {
  std::vector<std::size_t> order;
  /// How many of the first start at once.
  std::size_t race = 1;
};

/// What a plan gives, on average over the worlds.
struct Score {
  double chance = 0;
  double cost_usd = 0;
  double seconds = 0;
};

/// One way in which a plan can end in one world.
struct PlanEnding {
  std::size_t world = 0;
  /// How likely this ending is in that world, and how likely it is together with a correct result.
  float chance = 0;
  float correct = 0;
  float cost_usd = 0;
  float seconds = 0;
};

/// Plays plans out. An attempt that overruns the money or the time is cut off and fails; an accepted
/// one, right or wrong, ends the plan. Whether an attempt is right and what the validator says are not
/// sampled: every branch is followed with its probability.
class Rollouts {
 public:
  /// `attempts` are those of the situation's candidates.
  Rollouts(const Situation& situation, std::vector<AttemptWorlds> attempts);
  Rollouts(const OutcomeModel& model, const Situation& situation, const TaskWorlds& task, Outlook view)
      : Rollouts(situation, imagine_attempts(model, situation, task, view)) {}

  Score score(const Lineup& plan) const;
  /// `value x P(success) - cost`, less a trifle for the wait, which orders plans that are otherwise equal.
  double utility(const Lineup& plan) const;
  std::vector<PlanEnding> endings(const Lineup& plan) const;

  /// One for each plan in each world, so far.
  std::int64_t played() const { return played_; }

  /// What limits a plan, and how it is judged.
  struct Rules {
    float budget_usd;
    float seconds;
    float false_accept;
  };
  struct Step {
    const AttemptWorlds* attempt;
    /// The chance that it does not just repeat an earlier mistake.
    float fresh;
    bool races;
  };

 private:
  std::vector<Step> steps_of(const Lineup& plan) const;

  std::vector<AttemptWorlds> attempts_;
  Rules rules_;
  double value_usd_;
  /// Each candidate's `Step::fresh` after the failures so far, and its factor for each other candidate.
  std::vector<double> fresh_;
  std::vector<std::vector<double>> fresh_after_;
  mutable std::int64_t played_ = 0;
};

}  // namespace helix::sim
