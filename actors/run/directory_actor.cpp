#include <spdlog/spdlog.h>

#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/node/shells.hpp"
#include "actors/run/run_actor.hpp"
#include "storage/journal.hpp"
#include "storage/schema.hpp"

namespace helix::actors {
namespace {

/// Timers live in the journal's `due` index, of which only this much is ever looked at in advance.
constexpr Millis kLookAhead = std::chrono::minutes(1);

/// Alone spawns, wakes and retires the runs' actors, so that no run ever has two.
class RunDirectory final : public RunDirectoryActor::base {
 public:
  RunDirectory(caf::actor_config& config, Services* services)
      : RunDirectoryActor::base(config), services_(*services) {}

  behavior_type make_behavior() override {
    return {
        [this](Delivery& delivery) { deliver(std::move(delivery)); },
        [this](retire_atom, const std::string& run_id, std::uint64_t deliveries) {
          const auto run = runs_.find(run_id);
          if (run == runs_.end() || run->second.deliveries != deliveries) return;
          if (run->second.actor.address() != caf::actor_cast<caf::actor_addr>(current_sender())) return;
          send_exit(run->second.actor, caf::exit_reason::user_shutdown);
          runs_.erase(run);
        },
        [this](due_atom, std::int64_t millis) {
          const Time due{Millis(millis)};
          unrung_from_ = std::min(unrung_from_, due);
          if (due < alarm_at_) set_alarm(due);
        },
        [this](caf::tick_atom, std::uint64_t alarm) {
          if (alarm == alarms_) ring();
        },
    };
  }

 private:
  struct Entry {
    RunActor actor;
    std::uint64_t deliveries = 0;
  };

  void deliver(Delivery delivery) {
    Entry& run = runs_[delivery.run_id];
    if (!run.actor) {
      run.actor =
          spawn_run_actor(system(), services_, delivery.run_id, caf::actor_cast<RunDirectoryActor>(this));
    }
    ++run.deliveries;
    caf::anon_send(run.actor, std::move(delivery));
  }

  void set_alarm(Time at) {
    alarm_at_ = at;
    delayed_send(this, std::max(at - helix::now(), Millis(0)), caf::tick_atom::value, ++alarms_);
  }

  void ring() {
    const Time time = helix::now();
    Time next = time + kLookAhead;
    const auto scanned = attempt([&] {
      storage::scan_times<Run>(services_.journal->durable(), "due", unrung_from_, next,
                               [&](Time due, auto run_id) {
                                 if (due > time) {
                                   next = due;
                                   return false;
                                 }
                                 deliver({std::string(run_id), {}, {}});
                                 return true;
                               });
      unrung_from_ = time + Millis(1);
    });
    if (!scanned.ok()) spdlog::error("cannot read the timers: {}", scanned.error().what());
    set_alarm(next);
  }

  Services& services_;
  std::unordered_map<std::string, Entry> runs_;
  Time unrung_from_{};
  Time alarm_at_ = Time::max();
  std::uint64_t alarms_ = 0;
};

class DirectoryHandle final : public Runs {
 public:
  explicit DirectoryHandle(RunDirectoryActor actor) : actor_(std::move(actor)) {}

  void post(const std::string& run_id, RunInput input, Done<> refused) override {
    caf::anon_send(actor_, Delivery{run_id, std::move(input), std::move(refused)});
  }

  void expect(Time due_at) override {
    if (due_at > now() + 2 * kLookAhead) return;
    caf::anon_send(actor_, due_atom::value, std::int64_t{due_at.time_since_epoch().count()});
  }

 private:
  RunDirectoryActor actor_;
};

}  // namespace

std::unique_ptr<Runs> spawn_run_directory(caf::actor_system& system, Services& services) {
  return std::make_unique<DirectoryHandle>(system.spawn<RunDirectory>(&services));
}

}  // namespace helix::actors
