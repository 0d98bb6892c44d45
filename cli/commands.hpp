#pragma once

/// The families of commands, a file each.

#include "cli/command.hpp"

namespace helix::cli {

void add_mission_commands(Commands& commands);
void add_run_commands(Commands& commands);
void add_hold_commands(Commands& commands);
void add_record_commands(Commands& commands);
void add_recovery_commands(Commands& commands);
void add_key_commands(Commands& commands);
void add_cluster_commands(Commands& commands);
void add_sim_commands(Commands& commands);
void add_server_commands(Commands& commands);

Subcommand init_command();
Subcommand doctor_command();
Subcommand gc_command();

}  // namespace helix::cli
