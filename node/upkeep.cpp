#include "node/upkeep.hpp"

#include <spdlog/spdlog.h>

#include "actors/agent/models.hpp"
#include "actors/tree/signals.hpp"
#include "node/telemetry/log.hpp"
#include "storage/row_keys.hpp"

namespace helix::node {
namespace {

Done<Json> log_failure(std::string agent_id, std::shared_ptr<void> keep = {}) {
  return [agent_id = std::move(agent_id), keep = std::move(keep)](const Result<Json>& outcome) {
    if (!outcome.ok()) spdlog::error("{}: {}", agent_id, outcome.error().what());
  };
}

/// A callback that has a worker call `next`, unless what it waited for has failed. `done` hears of either's
/// failure.
auto on_success(Workers& workers, const Done<>& done, std::function<void()> next) {
  return [&workers, done, next = std::move(next)](const auto& outcome) {
    if (!outcome.ok()) return done(outcome.error());
    workers.post([done, next] {
      if (const auto went_on = try_result(next); !went_on.ok()) done(went_on);
    });
  };
}

}  // namespace

void Upkeep::take_up_work(const std::string& public_url, bool paused, Done<> done) const {
  if (!paused && !journal.latest().get(storage::kRewindRow)) return recover(public_url, done);
  catalog.send(ToCatalog{PauseAtStart{}},
               on_success(workers, done, [=, this] { recover(public_url, done); }));
}

void Upkeep::recover(const std::string& public_url, const Done<>& done) const {
  if (storage::is_start_paused(journal.durable()))
    log_record(config::LogLevel::warning, "server.paused", json_object("next", "helix resume --all"));
  const auto finish_erasures = [this, done] {
    for (Erasure& erasure : storage::select<Erasure>(journal.durable(), {"unfinished", "", true}))
      keeper.send(EraseSubject{std::move(erasure)});
    done(Unit{});
  };
  const auto take_up_runs = [=, this] {
    recover_runs(journal.durable(), runs);
    settings.put_in_force();
    sync_agents(on_success(workers, done, finish_erasures));
  };
  // First, so that no hold or signal is both found here and handed on by the commit that makes it.
  reviews.send(TakeUpHolds{public_url}, on_success(workers, done, take_up_runs));
}

void Upkeep::sync_agents(Done<> done) const {
  std::set<std::string> ids{std::string(kMissionAgent)};
  const auto config = settings.config();
  for (const auto& [name, agent] : config->agents) ids.insert("agt_" + name);
  for (const Agent& agent : storage::select<Agent>(journal.latest(), {"configured", ""}))
    ids.insert(agent.id);
  const auto all = when_released([done = std::move(done)] { done(Unit{}); });
  for (const std::string& id : ids) trees.send(ToTree{id, ConfigureAgent{}}, log_failure(id, all));
}

void Upkeep::reload_settings(Done<> done) const {
  if (!settings.reload()) return done(Unit{});
  for (const std::string& problem : settings.problems())
    spdlog::error("{} (the last good version stays in force)", problem);
  set_log_level(settings.config()->telemetry.log_level);
  models.forget();
  settings.is_in_force() ? sync_agents(std::move(done)) : done(Unit{});
}

void Upkeep::follow_schedules() const {
  const auto config = settings.config();
  for (const auto& [name, agent] : config->agents) {
    if (agent.schedule) trees.send(ToTree{"agt_" + name, FollowSchedule{}}, log_failure("agt_" + name));
  }
}

void Upkeep::sweep(Time now) const {
  constexpr std::size_t kMaxSweptAtOnce = 10'000;
  const storage::Reader& rows = journal.durable();
  std::map<std::string, SweepMemory> memory;
  std::size_t count = 0;
  storage::scan_times<MemoryRecord>(rows, "expiry", Time{}, now, [&](Time, std::string_view id) {
    if (const auto record = storage::get<MemoryRecord>(rows, id))
      memory[record->tree_root_id].ids.push_back(record->id);
    return ++count < kMaxSweptAtOnce;
  });
  for (auto& [root, expired] : memory) trees.send(ToTree{root, std::move(expired)});

  SweepKeys keys;
  storage::scan_times<Key>(rows, "expiry", Time{}, now, [&](Time, std::string_view id) {
    keys.ids.emplace_back(id);
    return true;
  });
  if (!keys.ids.empty()) access.send(ToAccess{std::move(keys)});
}

bool Upkeep::has_stored_work(Timers timers) const {
  const storage::Reader& rows = journal.latest();
  bool found = !storage::select<Run>(rows, {"state", "running"}, 1).empty() ||
               !storage::select<Signal>(rows, {}, 1).empty() ||
               !storage::select<Erasure>(rows, {"unfinished", ""}, 1).empty();
  if (found || timers == Timers::ignored) return found;
  constexpr Time kFarFuture{Millis(999'999'999'999'999)};
  storage::scan_times<Run>(rows, "due", Time{}, kFarFuture,
                           [&](Time, std::string_view) { return !(found = true); });
  const auto config = settings.config();
  return found || std::ranges::any_of(config->agents,
                                      [](const auto& agent) { return agent.second.schedule.has_value(); });
}

void Upkeep::find_work(Timers timers, Done<bool> done) const {
  if (has_stored_work(timers)) return done(true);
  const auto unless_found = [done](std::function<void()> ask_next) {
    return [done, ask_next](const Result<bool>& found) {
      found.ok() && !found.value() ? ask_next() : done(found);
    };
  };
  // An actor that has just ended its work may have left more in the journal.
  const auto ask_journal = [=, this] { done(try_result([&] { return has_stored_work(timers); })); };
  const auto ask_reviews = [=, this] {
    timers == Timers::counted ? reviews.send(FindHoldTimers{}, unless_found(ask_journal)) : ask_journal();
  };
  const auto ask_keeper = [=, this] { keeper.send(FindChores{}, unless_found(ask_reviews)); };
  runs.send(FindExternalCalls{}, unless_found(ask_keeper));
}

}  // namespace helix::node
