#include "node/upkeep.hpp"

#include <set>

#include <spdlog/spdlog.h>

#include "actors/agent/models.hpp"
#include "actors/tree/agents.hpp"
#include "actors/tree/memory.hpp"
#include "actors/tree/runs.hpp"
#include "config/cron.hpp"
#include "config/settings.hpp"
#include "node/commits.hpp"
#include "node/start_pause.hpp"
#include "node/telemetry/log.hpp"
#include "storage/journal.hpp"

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

Done<Json> log_failure(std::string agent_id, std::shared_ptr<void> keep = {}) {
  return [agent_id = std::move(agent_id), keep = std::move(keep)](const Result<Json>& outcome) {
    if (!outcome.ok()) spdlog::error("{}: {}", agent_id, outcome.error().what());
  };
}

}  // namespace

void sync_agents(Services& services, Done<> done) {
  const auto all = when_released([done = std::move(done)] { done(Unit{}); });
  std::set<std::string> ids{std::string(kMissionAgent)};
  const auto known = services.settings->config();
  for (const auto& [name, agent] : known->agents) ids.insert("agt_" + name);
  for (const Agent& agent : storage::select<Agent>(services.journal->latest(), {"configured", ""}))
    ids.insert(agent.id);
  for (const std::string& id : ids) {
    const auto sync = [](Tree& tree) {
      const auto config = (*the_services).settings->config();
      const std::string name = tree.stream().substr(std::string_view("agt_").size());
      if (tree.stream() == kMissionAgent) {
        configure_agent(tree, mission_agent());
      } else if (const auto agent = config->agents.find(name); agent != config->agents.end()) {
        configure_agent(tree, agent->second.definition(name));
      } else if (const auto gone = storage::get<Agent>(tree.rows(), tree.stream());
                 gone && !gone->is_retired()) {
        // Its live runs go on: a server started with the wrong file must not cancel anyone's work.
        tree.update("agent.archived", *gone,
                    [](Agent& archived) { archived.lifecycle_state = Lifecycle::archived; });
      }
      return Json{};
    };
    transact(services, id, sync, log_failure(id, all));
  }
}

void reload_settings(Services& services, Done<> done) {
  if (!services.settings->reload()) return done(Unit{});
  for (const std::string& problem : services.settings->problems()) {
    spdlog::error("{} (the last good version stays in force)", problem);
  }
  set_log_level(services.settings->config()->telemetry.log_level);
  services.models->forget();
  if (!services.settings->is_in_force()) return done(Unit{});
  sync_agents(services, std::move(done));
}

void run_schedules(Services& services) {
  const auto config = services.settings->config();
  for (const auto& [name, agent] : config->agents) {
    if (!agent.schedule) continue;
    const auto follow = [schedule = *agent.schedule](Tree& tree) {
      follow_schedule(tree, schedule);
      return Json{};
    };
    transact(services, "agt_" + name, follow, log_failure("agt_" + name));
  }
}

void sweep_memory(Services& services) {
  constexpr std::size_t kMaxSweptAtOnce = 10'000;
  const storage::Reader& rows = services.journal->durable();
  std::map<std::string, std::vector<std::string>> expired;
  std::size_t count = 0;
  storage::scan_times<MemoryRecord>(rows, "expiry", Time{}, now(), [&](Time, std::string_view id) {
    if (const auto record = storage::get<MemoryRecord>(rows, id))
      expired[record->tree_root_id].push_back(record->id);
    return ++count < kMaxSweptAtOnce;
  });
  for (auto& [root, ids] : expired) {
    const auto sweep = [ids = std::move(ids)](Tree& tree) {
      for (const std::string& id : ids) {
        const auto record = storage::get<MemoryRecord>(tree.rows(), id);
        if (record && record->is_expired(tree.now())) tree.remove(kMemoryDeleted, *record);
      }
      return Json{};
    };
    transact(services, root, sweep, {});
  }
}

bool has_work(const Services& services, bool counting_timers) {
  const storage::Reader& rows = services.journal->latest();
  bool found = asked(*services.runs, FindExternalCalls{}) || services.chores > 0 ||
               !storage::select<Run>(rows, {"state", "running"}, 1).empty() ||
               !storage::select<Signal>(rows, {}, 1).empty() ||
               !storage::select<Erasure>(rows, {"unfinished", ""}, 1).empty();
  if (found || !counting_timers) return found;
  if (asked(*services.reviews, FindHoldTimers{})) return true;
  constexpr Time kFarFuture{Millis(999'999'999'999'999)};
  storage::scan_times<Run>(rows, "due", Time{}, kFarFuture,
                           [&](Time, std::string_view) { return !(found = true); });
  const auto config = services.settings->config();
  return found || std::ranges::any_of(config->agents,
                                      [](const auto& agent) { return agent.second.schedule.has_value(); });
}

}  // namespace helix::actors
