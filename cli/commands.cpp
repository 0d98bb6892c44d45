#include "cli/commands.hpp"

#include "cli/parser.hpp"

namespace helix::cli {

Commands all_commands() {
  Commands commands;
  const auto section = [&commands](const char* title, void (*add)(Commands&)) {
    const std::size_t first = commands.size();
    add(commands);
    for (Subcommand& command : std::span(commands).subspan(first)) command.section = title;
  };
  section("Missions", add_mission_commands);
  section("Agents and runs", add_run_commands);
  section("Review", add_hold_commands);
  section("The record", add_record_commands);
  section("The record", add_recovery_commands);
  section("The server", add_server_commands);
  section("The server", add_key_commands);
  section("Several machines", add_cluster_commands);
  section("Setup and upkeep", [](Commands& all) {
    all.insert(all.end(), {init_command(), doctor_command(), gc_command(), completion_command()});
  });
  section("Evaluation", add_sim_commands);
  return commands;
}

}  // namespace helix::cli
