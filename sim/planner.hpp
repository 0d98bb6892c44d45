#pragma once

#include <span>
#include <string>

#include "protocol/market.hpp"
#include "sim/model.hpp"
#include "sim/rollout.hpp"

namespace helix::sim {

/// Searches for the plan of the highest utility that the situation allows. It is empty when no plan is
/// worth its cost. The model must know the situation's candidates and failures.
Lineup best_plan(const OutcomeModel& model, const Situation& situation, const Rollouts& rollouts);

/// Sums up the ways in which a plan can end. With none, every figure is 0.
Forecast summarise(std::span<const PlanEnding> endings);

/// Says in one line why a plan has its order, or why it is empty. `decision` holds its prospects already.
std::string reason_for(const Lineup& plan, const Selection& decision, const Situation& situation,
                       const Rollouts& sober);

}  // namespace helix::sim
