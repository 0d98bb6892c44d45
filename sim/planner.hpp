#pragma once

#include "protocol/market.hpp"
#include "sim/model.hpp"
#include "sim/rollout.hpp"

namespace helix::sim {

/// Searches for the plan of the highest utility that the situation allows. It is empty when no plan is
/// worth its cost. The model must know the situation's candidates and failures.
Lineup best_plan(const OutcomeModel& model, const Situation& situation, const Rollouts& rollouts);

}  // namespace helix::sim
