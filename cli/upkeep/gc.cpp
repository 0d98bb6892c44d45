#include "workspace/git/gc.hpp"

#include "cli/client.hpp"
#include "cli/upkeep/commands.hpp"
#include "protocol/agent.hpp"
#include "protocol/run.hpp"

namespace helix::cli {
namespace {

std::vector<std::string> missions_older_than(const Invocation& invocation, const std::string& age) {
  const auto duration = parse_duration(age);
  if (!duration) fail(Code::invalid_params, "--older-than must be a duration such as 30d, not \"{}\"", age);
  std::vector<std::string> ids;
  for (const Json& json :
       Client(invocation).list("run.list", json_object("agent_id", kMissionAgent), SIZE_MAX)) {
    const auto run = from_json<Run>(json);
    if (run.ended_at && *run.ended_at <= now() - *duration) ids.push_back(run.id);
  }
  return ids;
}

int collect(const Invocation& invocation) {
  if (invocation.has("--url"))
    fail(Code::invalid_params, "gc works on a data folder; run it on the server's machine");
  const auto age = invocation.optional("--older-than");
  const auto missions = age ? missions_older_than(invocation, *age) : std::vector<std::string>();
  const workspace::Collected collected = fs::exists(invocation.data_folder())
                                             ? workspace::collect_garbage(invocation.data_folder(), missions)
                                             : workspace::Collected();
  std::string text =
      fmt::format("Freed {:.1f} MB. Idle worktrees removed: {}. Mirrors of deleted repositories removed: {}.",
                  static_cast<double>(collected.bytes) / 1e6, collected.worktrees, collected.mirrors);
  if (age)
    text += fmt::format("\nMissions whose commits are no longer kept: {}. Result branches and history stay.",
                        missions.size());
  invocation.print(merged(to_json(collected), json_object("missions", missions)), text);
  return 0;
}

}  // namespace

Command gc_command() {
  return {"gc",
          "Free the disk space of idle worktrees and unneeded commits",
          {{"--older-than",
            "Also drop the attempts of missions that ended this long ago; diff, apply and --from then no "
            "longer work for them"}},
          collect,
          "helix gc --older-than 30d"};
}

}  // namespace helix::cli
