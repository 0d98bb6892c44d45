#include "sim/market.hpp"

#include <algorithm>

#include "sim/model.hpp"
#include "sim/planner.hpp"

namespace helix::sim {
namespace {

/// How many rounds of bids are imagined, and the range of their confidences.
constexpr int kImaginedRounds = 8;
constexpr double kLowConfidence = 0.25;
constexpr double kHighConfidence = 0.9;

/// Imagines rounds of bids, and sees what planning with them would gain over keeping to `plan`.
bool bids_matter(const OutcomeModel& model, const Situation& situation, const TaskWorlds& task,
                 const Lineup& plan) {
  if (!situation.bidding_cost_usd || plan.order.empty()) return false;
  Random random(situation.seed, "bids");
  Situation imagined = situation;
  imagined.max_parallel = static_cast<int>(plan.race);
  bool winner_changes = false;
  double gain = 0;
  for (int round = 0; round < kImaginedRounds; ++round) {
    for (std::size_t index = 0; index < imagined.candidates.size(); ++index) {
      if (!imagined.candidates[index].can_bid) continue;
      // The first two rounds are the ones likeliest to change the winner: all against it, and all for it.
      const bool high = round < 2 ? (index == plan.order[0]) == (round == 1) : random.below(2) == 0;
      imagined.candidates[index].bid = Bid{.confidence = high ? kHighConfidence : kLowConfidence};
    }
    const Lineup informed = best_plan(model, imagined, Rollouts(model, imagined, task, Outlook::hopeful));
    if (informed.order.empty() || informed.order[0] == plan.order[0]) continue;
    winner_changes = true;
    const Rollouts sober(model, imagined, task, Outlook::sober);
    gain += std::max(sober.utility(informed) - sober.utility(plan), 0.0) / kImaginedRounds;
  }
  return winner_changes && gain >= *situation.bidding_cost_usd;
}

}  // namespace

Selection decide(std::span<const AttemptOutcome> history, const Situation& situation) {
  const OutcomeModel model(history, situation);
  const TaskWorlds task = imagine_task(model, situation);
  const Rollouts hopeful(model, situation, task, Outlook::hopeful);
  const Lineup plan = best_plan(model, situation, hopeful);

  const Rollouts sober(model, situation, task, Outlook::sober);
  Selection decision{.race = static_cast<int>(plan.race),
                     .forecast = summarise(sober.endings(plan)),
                     .bids_matter = bids_matter(model, situation, task, plan),
                     .rollouts = hopeful.played()};
  for (const std::size_t index : plan.order) decision.plan.push_back(situation.candidates[index].strategy);
  for (std::size_t index = 0; index < situation.candidates.size(); ++index) {
    const std::string& strategy = situation.candidates[index].strategy;
    decision.prospects.push_back(
        {strategy, model.evidence().strategy(strategy).count[kMargin], summarise(sober.endings({{index}}))});
  }
  decision.reason = reason_for(plan, decision, situation, sober);
  return decision;
}

}  // namespace helix::sim
