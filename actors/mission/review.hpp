#pragma once

/// A mission's holds. `[[policy]]` rules on `helix.plan` and `helix.publish` name their reviewers.

#include "actors/mission/mission.hpp"
#include "actors/tools/gate.hpp"

namespace helix::actors {

Ruling ruling_on(const Mission& mission, std::string_view tool_name, const Json& args);

/// Queues a hold with the policy's reviewer and expiry, and its reason unless the hold has one.
void hold_for_review(Mission& mission, HoldQueued hold);

/// Whether what was approved is, as edited, for someone else to approve.
bool needs_another_reviewer(const Ruling& ruling, const HoldDecided& decision);

/// Why `subject` does not go ahead, given a decision other than approval.
std::string refusal_of(std::string_view subject, const HoldDecided& decision);

}  // namespace helix::actors
