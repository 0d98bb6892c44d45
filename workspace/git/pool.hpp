#pragma once

/// The slots of a mirror's pool. Each holds a worktree, and is locked while that is in use.

#include "workspace/git/mirror.hpp"

namespace helix::workspace {

/// Locks a free slot, or adds one. `lease` gets the lock.
fs::path lease_slot(const Mirror& mirror, Descriptor& lease);

/// Shows each slot that is free and has a worktree, locking it meanwhile. Says whether all were free.
bool for_idle_slots(const Mirror& mirror, const std::function<void(const fs::path& slot)>& visit);

/// The slot itself stays, since it is what others lock.
void empty_slot(const fs::path& slot);

}  // namespace helix::workspace
