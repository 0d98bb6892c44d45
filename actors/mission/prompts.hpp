#pragma once

/// All that a mission says to models and coding commands. Each text is bounded.

#include "actors/mission/state.hpp"
#include "clients/forge/forge.hpp"
#include "protocol/messages/bid.hpp"
#include "protocol/messages/jobs.hpp"

namespace helix::actors {

std::string issue_text(const clients::Issue& issue);

/// The words by which the passages of source for the next step are chosen.
std::string hints_for(const MissionState& state);

ModelQuestion plan_question(const MissionState& state, const Excerpts& excerpts);

/// It lacks a runner. All the bids of a round share everything but their last few lines.
ModelQuestion bid_question(const MissionState& state, const PhaseState& phase, const Excerpts& excerpts,
                           const StrategySpec& strategy);

std::string worker_directives(const StrategySpec& strategy, const Excerpts& excerpts);

/// The goal, the targets, and why earlier attempts were refused. It fits in an environment variable.
std::string attempt_prompt(const MissionState& state, const Attempt& attempt);

}  // namespace helix::actors
