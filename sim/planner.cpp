#include "sim/planner.hpp"

#include <algorithm>
#include <tuple>

#include "sim/bids.hpp"
#include "sim/market.hpp"

namespace helix::sim {
namespace {

/// A smaller gain, as a share of the value, is rounding error.
constexpr double kLeastGain = 1e-6;
constexpr int kMaxRevisions = 4;
/// A race is never wider, and must gain this share of the value, since it takes more of the machine.
constexpr int kMaxRace = 4;
constexpr double kLeastGainFromRacing = 0.005;

/// Grows a plan by the best insertion at a time, then revises it a step at a time while that helps.
/// A step is judged by what it adds to the whole plan, so a standby is chosen for the tasks that the
/// steps before it fail.
class Search {
 public:
  Search(const Situation& situation, const Rollouts& rollouts, std::size_t race)
      : rollouts_(rollouts),
        least_gain_(kLeastGain * situation.value_usd),
        max_length_(std::clamp<int>(situation.attempts_left.value_or(kMaxPlanLength), 0, kMaxPlanLength)),
        best_{.race = race} {
    const auto duplicates = duplicate_bids(situation.candidates);
    for (std::size_t index = 0; index < situation.candidates.size(); ++index) {
      if (std::ranges::count(duplicates, situation.candidates[index].strategy, &Duplicate::strategy) == 0) {
        eligible_.push_back(index);
      }
    }
  }

  Lineup run() && {
    for (int revision = 0; revision < kMaxRevisions; ++revision) {
      while (best_.order.size() < max_length_ && improves([&] { extend(); })) continue;
      bool revised = false;
      for (std::size_t step = 0; step < best_.order.size(); ++step)
        revised |= improves([&] { revise(step); });
      if (!revised) break;
    }
    best_.race = std::clamp<std::size_t>(best_.order.size(), 1, best_.race);
    return std::move(best_);
  }

 private:
  bool improves(auto move) {
    const double before = utility_;
    move();
    return utility_ > before;
  }

  void consider(const Lineup& plan) {
    const double utility = rollouts_.utility(plan);
    if (utility <= utility_ + least_gain_) return;
    best_ = plan;
    utility_ = utility;
  }

  void consider_inserting(Lineup plan, std::size_t step, std::size_t candidate) {
    plan.order.insert(plan.order.begin() + static_cast<std::ptrdiff_t>(step), candidate);
    consider(plan);
  }

  std::vector<std::size_t> unused() const {
    std::vector<std::size_t> rest = eligible_;
    std::erase_if(rest,
                  [&](std::size_t candidate) { return std::ranges::count(best_.order, candidate) > 0; });
    return rest;
  }

  void extend() {
    const Lineup base = best_;
    for (const std::size_t candidate : unused()) {
      for (std::size_t step = base.order.size() + 1; step-- > 0;) consider_inserting(base, step, candidate);
    }
  }

  /// Drops the step, moves it, or gives its place to another candidate.
  void revise(std::size_t step) {
    const auto others = unused();
    const std::size_t taken = best_.order[step];
    Lineup base = best_;
    std::erase(base.order, taken);
    consider(base);
    for (std::size_t place = 0; place <= base.order.size(); ++place) {
      if (place != step) consider_inserting(base, place, taken);
    }
    for (const std::size_t candidate : others) consider_inserting(base, step, candidate);
  }

  const Rollouts& rollouts_;
  double least_gain_;
  std::size_t max_length_;
  std::vector<std::size_t> eligible_;
  Lineup best_;
  double utility_ = 0;
};

/// Only the luck of the simulation tells apart untried candidates of which the same is known. They take
/// their places in the order in which they were offered.
void break_ties(Lineup& plan, const OutcomeModel& model, const Situation& situation) {
  const auto& candidates = situation.candidates;
  const auto known_of = [&](std::size_t index) {
    const Candidate& candidate = candidates[index];
    const bool untried = model.evidence().strategy(candidate.strategy).count[kMargin] == 0;
    const bool has_kin =
        !candidate.family.empty() && std::ranges::count(candidates, candidate.family, &Candidate::family) > 1;
    return std::tuple(untried && !candidate.bid ? SIZE_MAX : index, has_kin ? candidate.family : "",
                      candidate.expected_cost_usd, candidate.expected_seconds);
  };
  std::vector<bool> placed(candidates.size());
  for (std::size_t& step : plan.order) {
    std::size_t twin = 0;
    while (placed[twin] || known_of(twin) != known_of(step)) ++twin;
    placed[step = twin] = true;
  }
}

}  // namespace

Lineup best_plan(const OutcomeModel& model, const Situation& situation, const Rollouts& rollouts) {
  Lineup best = Search(situation, rollouts, 1).run();
  const int widest = situation.seconds_left ? std::min(situation.max_parallel, kMaxRace) : 1;
  for (int race = 2; race <= widest; ++race) {
    Lineup raced = Search(situation, rollouts, race).run();
    const double gain = rollouts.utility(raced) - rollouts.utility(best);
    if (gain > kLeastGainFromRacing * situation.value_usd) best = std::move(raced);
  }
  break_ties(best, model, situation);
  return best;
}

}  // namespace helix::sim
