#pragma once

#include "actors/mission/crew.hpp"

namespace helix::actors {

/// The crew of a node in a cluster. It offers `local` to whoever leads, and while this node leads it has jobs
/// done on any node. Make it before the mesh is opened. Like the node, it must last as long as the process.
std::unique_ptr<Crew> make_cluster_crew(Services& services, std::unique_ptr<LocalCrew> local);

}  // namespace helix::actors
