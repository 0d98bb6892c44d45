#pragma once

#include <span>

#include "protocol/market.hpp"
#include "sim/rollout.hpp"

namespace helix::sim {

/// Sums up the ways in which a plan can end. With none, every figure is 0.
Forecast summarise(std::span<const PlanEnding> endings);

}  // namespace helix::sim
