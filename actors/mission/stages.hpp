#pragma once

/// The stages of a mission, in order. Each does the next thing of its stage and returns true, or returns
/// false because the stage has nothing to do.

#include "actors/mission/mission.hpp"

namespace helix::actors {

/// Survey, preflight, the issue and the baseline. It throws if the mission cannot begin.
bool step_opening(Mission& mission);
/// A check has this in place of planning and attempts: the verdict on the change that it was given.
bool step_check(Mission& mission);
/// The first plan, a new one after a failure, and their approval.
bool step_planning(Mission& mission);
/// The attempts that are open: execute, validate, then roll back or keep. It may be called while some are
/// busy.
bool step_attempts(Mission& mission);
/// The next phase's start, and its bids, simulations and choices.
bool step_phase(Mission& mission);
/// The final verdict, the branch and the report.
bool step_closing(Mission& mission);
bool step_publishing(Mission& mission);

}  // namespace helix::actors
