#pragma once

#include "actors/run/run_core.hpp"
#include "actors/system/actor_system.hpp"
#include "protocol/base/workers.hpp"

namespace helix::actors {

/// Folds a run from the journal. Any thread may call it.
using FoldRun = std::function<std::shared_ptr<RunCore>(const std::string& run_id, SendTaskNews send_news)>;

/// The directory alone spawns, wakes and retires the runs' actors, so that no run ever has two. Long runs are
/// folded by `readers`.
void spawn_run_directory(ActorSystem& system, Runs& address, storage::Journal& journal,
                         const WallClock& clock, Workers& readers, FoldRun fold);

}  // namespace helix::actors
