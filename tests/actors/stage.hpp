#pragma once

/// Real actors, on one thread and a fake clock. A seed decides the order of everything.
///
///     Timeline timeline;
///     Stage stage(timeline);
///     spawn_something(stage.system, address, timeline /* clock */, stage /* workers */);
///     const auto answer = timeline.ask(address, Something{});

#include <boost/test/unit_test.hpp>
#include <caf/scheduler/test_coordinator.hpp>
#include <random>
#include <ranges>

#include "actors/system/shell.hpp"
#include "protocol/base/clock.hpp"
#include "storage/journal.hpp"

namespace helix::actors {

class Stage;

/// The time, the ids and the order of events that all stages share.
class Timeline final : public WallClock, public IdSource {
 public:
  explicit Timeline(unsigned seed = 1) : random(seed) {}

  Time now() const override { return time; }
  std::string next(std::string_view prefix) override { return fmt::format("{}_{:026}", prefix, ++ids_); }

  /// Does one of the things that can be done now, chosen at random; false if there is none.
  bool step();
  /// Steps until nothing more can be done without time passing.
  void settle() {
    while (step()) continue;
  }
  /// Lets time pass at once, as for a machine that was held up. Timers fire, and nothing runs.
  void jump(Millis span);
  /// Lets time pass, settling at each timer.
  void pass(Millis span);

  /// Sends a message, settles, and gives the answer, which must have come.
  template <class Message>
  Result<typename Message::Reply> ask(const auto& address, Message message) {
    const auto answer = std::make_shared<std::optional<Result<typename Message::Reply>>>();
    address.send(std::move(message), [answer](auto given) { *answer = std::move(given); });
    settle();
    BOOST_TEST_REQUIRE(answer->has_value());
    return **answer;
  }

  std::mt19937 random;
  Time time = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);  ///< set it to step the time of day

 private:
  friend class Stage;
  std::vector<Stage*> stages_;
  std::uint64_t ids_ = 0;
};

/// One process: its actors, its workers and its journal's writer.
class Stage final : public Workers {
 public:
  explicit Stage(Timeline& timeline) : timeline_(timeline) { timeline.stages_.push_back(this); }
  /// Call `crash` first if what the actors use is destroyed before the stage.
  ~Stage() override { crash(); }

  void post(std::function<void()> work) override { work_.push_back(std::move(work)); }

  /// Takes away the work that waits, for a test to do late or never.
  std::vector<std::function<void()>> take_work() { return std::exchange(work_, {}); }

  /// Nothing more is written or worked on, and the actors are ended. While they go they may still handle a
  /// message or two, so a fake of the outside world must ignore a stage that `has_crashed`.
  void crash() {
    if (std::exchange(has_crashed, true)) return;
    std::erase(timeline_.stages_, this);
    // The supervisor is the last to be started, and must not see the others go.
    for (const caf::actor& actor : system.fixed() | std::views::reverse) {
      caf::anon_send_exit(actor, caf::exit_reason::kill);
      scheduler().run();
    }
    do {
      std::exchange(work_, {}).clear();
      scheduler().clock().cancel_all();
    } while (scheduler().run() > 0);
  }

  ActorSystem system{ActorSystem::Kind::deterministic};
  storage::Journal* journal = nullptr;  ///< written by hand; while it is null, commits only wait
  bool has_crashed = false;

 private:
  friend class Timeline;

  caf::scheduler::test_coordinator& scheduler() {
    return static_cast<caf::scheduler::test_coordinator&>(system.caf().scheduler());
  }

  bool step(std::mt19937& random) {
    auto& jobs = scheduler().jobs;
    if (random() % (jobs.size() + work_.size() + 1) == 0 && journal != nullptr && journal->write_waiting())
      return true;
    if (jobs.empty() && work_.empty()) return false;
    if (const std::size_t choice = random() % (jobs.size() + work_.size()); choice < jobs.size()) {
      std::swap(jobs[choice], jobs.front());
      scheduler().run_once();
    } else {
      std::swap(work_[choice - jobs.size()], work_.back());
      const auto work = std::move(work_.back());
      work_.pop_back();
      work();
    }
    return true;
  }

  Millis until_next_timer() {
    const auto& clock = scheduler().clock();
    return clock.schedule().empty()
               ? Millis::max()
               : std::chrono::ceil<Millis>(clock.schedule().begin()->first - clock.now());
  }

  Timeline& timeline_;
  std::vector<std::function<void()>> work_;
};

inline bool Timeline::step() {
  jump(Millis(0));
  std::vector<Stage*> stages = stages_;
  std::ranges::shuffle(stages, random);
  return std::ranges::any_of(stages, [this](Stage* stage) { return stage->step(random); });
}

inline void Timeline::jump(Millis span) {
  time += span;
  for (Stage* stage : stages_) stage->scheduler().advance_time(span);
}

inline void Timeline::pass(Millis span) {
  for (settle(); span > Millis(0); settle()) {
    Millis stride = span;
    for (Stage* stage : stages_) stride = std::min(stride, stage->until_next_timer());
    jump(stride);
    span -= stride;
  }
}

}  // namespace helix::actors
