#pragma once

#include <string>

#include "protocol/market.hpp"
#include "sim/rollout.hpp"

namespace helix::sim {

/// Says in one line why a plan has its order, or why it is empty. `decision` holds its prospects already.
std::string reason_for(const Lineup& plan, const Selection& decision, const Situation& situation,
                       const Rollouts& sober);

}  // namespace helix::sim
