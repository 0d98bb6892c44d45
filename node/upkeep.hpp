#pragma once

/// The node's recurring chores.

#include "actors/services.hpp"

namespace helix::actors {

/// Makes the stored agents match the configuration: its agents and the built-in one are created or updated,
/// and those that it no longer has are archived. `done` hears when all of that is on disk.
void sync_agents(Services& services, Done<> done);

/// Reloads the configuration if a file has changed, and logs what is wrong with it. `done` hears once the
/// configuration on disk is in force.
void reload_settings(Services& services, Done<> done);

/// Starts a run for each schedule whose time has come. Of the times missed while the server was down, the
/// latest is made up; a time that comes while the schedule's last run is still live is skipped. Each
/// skipped time is recorded.
void run_schedules(Services& services);

/// Deletes some of the memory records that have expired.
void sweep_memory(Services& services);

/// Whether a run is running or has a timer, or an agent has a schedule.
bool has_work(const Services& services, bool counting_timers);

}  // namespace helix::actors
