#pragma once

#include <caf/fwd.hpp>

#include "actors/mission/crew.hpp"
#include "protocol/messages/mission.hpp"

namespace helix::actors {

class MissionWorkspace;

/// `alive` is held until the executor has given up its worktree.
ExecutorActor spawn_executor(caf::actor_system& system, std::shared_ptr<MissionWorkspace> workshop,
                             std::shared_ptr<void> alive);

/// The value in an executor's answer, or its error.
Result<Json> read_executor_answer(const std::string& answer);

BidActor spawn_bid(caf::actor_system& system, Services& services, Question question, Done<Answer> done);

}  // namespace helix::actors
