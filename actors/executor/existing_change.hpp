#pragma once

#include "protocol/events/mission.hpp"
#include "workspace/git/transfer.hpp"

namespace helix::actors {

/// Copies the change that a check is asked about to the mirror. The survey's `origin` is its base, and its
/// `start` one commit on that which holds all of it. Throws `invalid_params` if there is no change, or a
/// patch does not apply.
MissionSurveyed survey_change(const workspace::Checkout& checkout, const workspace::Mirror& mirror,
                              const MissionInputs& inputs, const workspace::Confidential& confidential,
                              const std::stop_token& stop);

}  // namespace helix::actors
