#include "cli/commands.hpp"

#include "cli/upkeep/commands.hpp"

namespace helix::cli {

Commands all_commands() {
  Commands commands;
  add_mission_commands(commands);
  add_run_commands(commands);
  add_hold_commands(commands);
  add_record_commands(commands);
  add_key_commands(commands);
  add_sim_commands(commands);
  add_server_commands(commands);
  commands.insert(commands.end(), {init_command(), doctor_command(), gc_command()});
  add_backup_commands(commands);
  return commands;
}

}  // namespace helix::cli
