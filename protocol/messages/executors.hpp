#pragma once

/// All that a node's executors can be asked, wherever in its cluster they are.

#include <map>
#include <optional>
#include <vector>

#include "protocol/messages/address.hpp"

namespace helix::actors {

/// Halt a lane, or all of the run's, and free what it holds. Later jobs for it are refused.
struct DismissLanes {
  std::string run_id;
  std::optional<int> only;
};

/// Answer how many slots are in use, by node. Only the leader of a cluster counts any.
struct CountBusySlots {
  using Reply = std::map<std::string, int>;
};

/// On any replica: fetch the commits that only other replicas have.
struct GatherCommits {
  using Reply = Unit;
};

/// On the leader of a cluster: have the linked nodes drop the commits of missions that the journal no longer
/// has, and collect their garbage.
struct SweepMirrors {
  using Reply = Unit;
};

/// Dismiss these missions, which have ended, and remove all that they have left outside the journal, on every
/// node. The answer names the nodes that are absent, which do the same when they return.
struct EraseWorkspaces {
  using Reply = std::vector<std::string>;
  std::vector<std::string> missions;
};

/// The node is stopping: stop its jobs, and answer no more of them. Answer this once their work is kept and
/// their processes are gone, or after a few seconds.
struct StopExecutors {
  using Reply = Unit;
};

/// The placement actor.
struct Executors
    : Address<DismissLanes, CountBusySlots, GatherCommits, SweepMirrors, EraseWorkspaces, StopExecutors> {};

}  // namespace helix::actors
