#include "workspace/git/gc.hpp"

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "protocol/messages/tree.hpp"

namespace helix::cli {
namespace {

std::string removed_text(const actors::Removed& removed, bool dry_run) {
  std::string text =
      fmt::format("{} runs: {} (missions: {}), events: {}, holds: {}, artifacts: {}, sessions: {}.\n",
                  dry_run ? "Would remove" : "Removed", removed.runs, removed.missions.size(), removed.events,
                  removed.holds, removed.artifacts, removed.sessions);
  if (removed.kept_for_legal_hold > 0)
    text += fmt::format("Runs kept under legal hold: {}.\n", removed.kept_for_legal_hold);
  return text;
}

std::string size_text(double bytes) {
  if (bytes < 1e3) return fmt::format("{:.0f} bytes", bytes);
  return bytes < 1e6 ? fmt::format("{:.1f} kB", bytes / 1e3) : fmt::format("{:.1f} MB", bytes / 1e6);
}

int collect(const Invocation& invocation) {
  if (invocation.has("--url"))
    fail(ErrorKind::invalid_params, "gc works on a data folder; run it on the server's machine");
  const auto age = invocation.optional("--older-than");
  const bool dry_run = invocation.has("--dry-run");
  if (dry_run && !age) fail(ErrorKind::invalid_params, "--dry-run goes with --older-than");
  std::optional<actors::Removed> removed;
  if (age) {
    removed = from_json<actors::Removed>(
        Client(invocation)
            .call("node.gc", json_object("older_than", age, "dry_run", dry_run), kLongestChore));
  }
  const auto missions = removed ? removed->missions : std::vector<std::string>();
  std::string text = removed ? removed_text(*removed, dry_run) : "";
  workspace::Collected collected;
  if (!dry_run) {
    if (fs::exists(invocation.data_folder()))
      collected = workspace::collect_garbage(invocation.data_folder(), missions);
    text += fmt::format(
        "Freed {} of mirrors. Idle worktrees removed: {}. Mirrors that are no longer needed removed: "
        "{}.",
        size_text(static_cast<double>(collected.bytes)), collected.worktrees, collected.mirrors);
  }
  invocation.print(merged(to_json(collected), json_object("missions", missions, "records", removed)), text);
  return 0;
}

}  // namespace

Subcommand gc_command() {
  return {"gc",
          "Free disk space: idle worktrees, unneeded commits and old runs",
          {{"--older-than",
            "Also remove for good the runs and missions that ended this long ago, with their events, "
            "artifacts and attempts",
            Parameter::Kind::optional, "TIME"},
           {"--dry-run", "Only count what --older-than would remove", Parameter::Kind::flag}},
          collect,
          "helix gc --older-than 90d"};
}

}  // namespace helix::cli
