/// The commands by which an agent follows the configuration.

#include <spdlog/spdlog.h>

#include "actors/tree/agents.hpp"
#include "actors/tree/runs.hpp"
#include "actors/tree/signals.hpp"
#include "actors/tree/tree_decider.hpp"
#include "config/cron.hpp"
#include "storage/row_keys.hpp"

namespace helix::actors {
namespace {

Definition mission_agent() {
  constexpr int kYearSeconds = 366 * 24 * 3600;
  // A mission brings its own budget, deadline and limit on attempts.
  return {.name = "mission",
          .constitution = {.mutable_prompt_policy = PromptPolicy::locked},
          .ceilings = {.max_cycles = 1000,
                       .max_subagents = 1000,
                       .max_tool_calls_per_cycle = 1000,
                       .max_wall_seconds = kYearSeconds},
          .metadata = json_object("helix", json_object("budget_usd", 1e6))};
}

/// How far an agent's schedule has been followed.
struct ScheduleMark {
  std::string cron;
  Time through;
  std::optional<std::string> run_id;

  HELIX_FIELDS(ENVELOPE(cron, through, run_id))
  static constexpr std::string_view kType = "schedule.advanced";
};

void note_skipped(Tree& tree, std::span<const Time> times, std::string reason) {
  if (times.empty()) return;
  const auto before = storage::require<Agent>(tree.rows(), tree.stream());
  Agent agent = before;
  agent.last_skipped = {times.front(), times.back(), times.size(), std::move(reason)};
  tree.append(draft_of(*agent.last_skipped));
  storage::put(tree.rows(), agent, &before);
  spdlog::warn("{}: its schedule skipped {} time(s), the last at {}: {}", agent.id, times.size(),
               format_time(times.back()), agent.last_skipped->reason);
}

/// A run that starts late may have been started once already, if the journal was wound back since it was due.
void warn_if_due_before_rewind(Tree& tree, const std::string& run_id, Time due) {
  const auto row = tree.rows().get(storage::kLastRewindRow);
  if (!row) return;
  if (const auto rewind = from_json<LastRewind>(JsonDoc::trusted(*row)); due <= rewind.at)
    send_signal(tree, run_id, Signal::Kind::rewound, rewind.cause);
}

void follow_schedule(Tree& tree, const config::Schedule& schedule) {
  constexpr auto kLongestLookBack = std::chrono::days(366);
  const std::string key = storage::kSchedulePrefix + tree.stream();
  const auto row = tree.rows().get(key);
  ScheduleMark mark = row ? from_json<ScheduleMark>(JsonDoc::trusted(*row)) : ScheduleMark{};
  if (mark.cron == schedule.cron) {
    const auto due = config::Cron(schedule.cron, schedule.time_zone)
                         .times(std::max(mark.through, tree.now() - kLongestLookBack), tree.now());
    // The mark moves at least daily, which keeps that search short.
    if (due.empty() && tree.now() < mark.through + std::chrono::days(1)) return;
    const auto last = mark.run_id ? storage::get<Run>(tree.rows(), *mark.run_id) : std::nullopt;
    if (last && last->is_live() && !schedule.overlap) {
      note_skipped(tree, due, "still_running");
    } else if (!due.empty()) {
      note_skipped(tree, std::span(due).first(due.size() - 1), "missed");
      mark.run_id = start_run(tree, {tree.stream(), schedule.goal}, "schedule").id;
      warn_if_due_before_rewind(tree, *mark.run_id, due.back());
    }
  }
  mark.cron = schedule.cron;
  mark.through = tree.now();
  tree.append(draft_of(mark));
  tree.rows().put(key, to_json(mark).text());
}

std::string configured_name(const Tree& tree) {
  return tree.stream().substr(std::string_view("agt_").size());
}

}  // namespace

Json TreeDecider::decide(Tree& tree, ConfigureAgent /*command*/) {
  const auto config = tree.transaction().config();
  if (tree.stream() == kMissionAgent) {
    configure_agent(tree, mission_agent());
  } else if (const auto agent = config->agents.find(configured_name(tree)); agent != config->agents.end()) {
    configure_agent(tree, agent->second.definition(agent->first));
  } else if (const auto gone = storage::get<Agent>(tree.rows(), tree.stream()); gone && !gone->is_retired()) {
    // Its live runs go on: a server started with the wrong file must not cancel anyone's work.
    tree.update("agent.archived", *gone,
                [](Agent& archived) { archived.lifecycle_state = Lifecycle::archived; });
  }
  return {};
}

Json TreeDecider::decide(Tree& tree, FollowSchedule /*command*/) {
  const auto config = tree.transaction().config();
  const auto agent = config->agents.find(configured_name(tree));
  if (agent != config->agents.end() && agent->second.schedule) follow_schedule(tree, *agent->second.schedule);
  return {};
}

}  // namespace helix::actors
