#include "actors/run/directory_actor.hpp"

#include <spdlog/spdlog.h>

#include "actors/run/run_actor.hpp"

namespace helix::actors {
namespace {

class RunDirectory final : public Shell {
 public:
  RunDirectory(caf::actor_config& config, storage::Journal* journal, const WallClock* clock, Workers* readers,
               FoldRun fold)
      : Shell(config, "the run directory"),
        journal_(*journal),
        wall_clock_(*clock),
        readers_(*readers),
        fold_(std::move(fold)) {}

  caf::behavior make_behavior() override { return handling<Runs, RetireRun>(this); }

  void on_exit() override {
    for (const auto& [run_id, run] : std::exchange(awake_, {}))
      send_exit(run.actor, caf::exit_reason::user_shutdown);
  }

  /// The run answers the sender itself.
  void handle(ToRun& asked, const Done<Json>& /*reply*/) { deliver(std::move(asked), current_sender()); }

  void handle(const ExpectDue& due) {
    unrung_from_ = std::min(unrung_from_, due.at);
    if (due.at < alarm_at_) set_alarm(due.at);
  }

  void handle(StopRuns& /*asked*/, Done<> reply) {
    stopping_ = true;
    ask_awake_runs(StopStepping{}, [all = when_released([reply] { reply(Unit{}); })](const Result<Json>&) {});
  }

  void handle(FindExternalCalls& /*asked*/, Done<bool> reply) {
    const auto found = std::make_shared<std::atomic<bool>>(false);
    ask_awake_runs(
        ReportExternalCall{},
        [found, all = when_released([reply, found] { reply(found->load()); })](const Result<Json>& answer) {
          if (answer.ok() && from_json<bool>(answer.value())) *found = true;
        });
  }

  void handle(const RetireRun& idle) {
    const auto run = awake_.find(idle.run_id);
    if (run == awake_.end() || run->second.delivered != idle.delivered ||
        run->second.actor != current_sender())
      return;
    send_exit(run->second.actor, caf::exit_reason::user_shutdown);
    awake_.erase(run);
  }

 private:
  struct Awake {
    caf::actor actor;
    std::uint64_t delivered = 0;
  };

  void deliver(ToRun message, caf::strong_actor_ptr sender = {}) {
    Awake& run = awake_[message.run_id];
    if (!run.actor) {
      run.actor =
          spawn<RunActor>(message.run_id, caf::actor_cast<caf::actor>(this), &journal_, &readers_, &fold_);
      if (stopping_) deliver({message.run_id, StopStepping{}});
    }
    ++run.delivered;
    run.actor->eq_impl(caf::make_message_id(), std::move(sender), nullptr, std::move(message));
  }

  void ask_awake_runs(const RunCommand& command, const Done<Json>& reply) {
    for (auto& [run_id, run] : awake_) {
      ++run.delivered;
      ask(run.actor, ToRun{run_id, command}, reply);
    }
  }

  void set_alarm(Time at) {
    alarm_at_ = at;
    after(std::max(at - wall_clock_.now(), Millis(0)), [this, alarm = ++alarms_] {
      if (alarm == alarms_) ring();
    });
  }

  /// Timers live in the journal's `due` index, and only those of the next while are looked at.
  void ring() {
    const Time time = wall_clock_.now();
    Time next = time + ExpectDue::kLookAhead;
    const auto wake_if_due = [&](Time due, std::string_view run_id) {
      due > time ? void(next = due) : deliver({std::string(run_id), TakeTurn{}});
      return due <= time;
    };
    const auto scanned = try_result([&] {
      storage::scan_times<Run>(journal_.durable(), "due", unrung_from_, next, wake_if_due);
      unrung_from_ = time + Millis(1);
    });
    if (!scanned.ok()) spdlog::error("cannot read the timers: {}", scanned.error().what());
    set_alarm(next);
  }

  storage::Journal& journal_;
  const WallClock& wall_clock_;
  Workers& readers_;
  const FoldRun fold_;
  std::unordered_map<std::string, Awake> awake_;
  Time unrung_from_{};
  Time alarm_at_ = Time::max();
  std::uint64_t alarms_ = 0;
  bool stopping_ = false;
};

}  // namespace

void spawn_run_directory(ActorSystem& system, Runs& address, storage::Journal& journal,
                         const WallClock& clock, Workers& readers, FoldRun fold) {
  spawn_fixed<RunDirectory>(system, address, &journal, &clock, &readers, std::move(fold));
}

}  // namespace helix::actors
