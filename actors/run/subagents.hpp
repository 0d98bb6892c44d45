#pragma once

#include "actors/run/run_core.hpp"

namespace helix::actors {

/// How many levels of subagents may lie below a top run.
inline constexpr std::size_t kMaxSpawnDepth = 3;

struct SpawnRequest {
  Definition definition;
  std::string goal;
  Json workspace;  ///< see `RunStarted`
};

/// What is left of the run's ceilings for a child.
Ceilings headroom(const RunCore& parent, const Tree& tree);

/// Makes a child agent and starts its run, which shares the parent's budget and subjects. Throws
/// `ceiling_exceeded` if the child's ceilings do not fit the headroom. `subagent.ended` on the parent's
/// stream tells of its end.
Run spawn(RunCore& parent, Tree& tree, SpawnRequest request);

}  // namespace helix::actors
