#include "actors/run/run_actor.hpp"

#include <spdlog/spdlog.h>

namespace helix::actors {
namespace {

constexpr auto kFoldRetryDelay = std::chrono::seconds(2);
/// Folding costs by the event, so a run with many stays in memory for a while when it waits. However often
/// it is woken, it then spends only a small share of its time being folded.
constexpr Millis kRestPerEvent{1};
constexpr std::uint64_t kFewEvents = 200;

}  // namespace

void RunActor::handle(ToRun& asked, Done<Json> reply) {
  ++delivered_;
  inbox_.push_back({std::move(asked.command), current_sender() ? std::move(reply) : nullptr});
  proceed();
}

void RunActor::handle(TaskNews& news) {
  inbox_.push_back({std::move(news)});
  proceed();
}

void RunActor::handle(DelayedNews& delayed) {
  delayed_.emplace(clock().now() + delayed.delay, std::move(delayed.news));
  if (!has_timer_) set_timer();
}

void RunActor::set_timer() {
  has_timer_ = !delayed_.empty();
  if (has_timer_)
    after(std::chrono::ceil<Millis>(delayed_.begin()->first - clock().now()),
          [this] { release_delayed_news(); });
}

void RunActor::release_delayed_news() {
  const auto time = clock().now();
  for (; !delayed_.empty() && delayed_.begin()->first <= time; delayed_.erase(delayed_.begin()))
    inbox_.push_back({std::move(delayed_.begin()->second)});
  set_timer();
  proceed();
}

void RunActor::handle(const Committed& committed) {
  busy_ = false;
  if (!committed.outcome.ok()) {
    // The core is ahead of the disk, and must not act on what it believes.
    spdlog::error("{} stops until the server restarts: {}", run_id_, committed.outcome.error().what());
    core_.reset();
  } else if (core_->start_tasks()) {
    return take_turn();
  }
  proceed();
}

void RunActor::proceed() {
  if (busy_) return;
  // A report that outlived its task is not worth a turn.
  const auto is_stale = [this](const TaskNews* news) {
    return news != nullptr && (!core_ || !core_->has_task(news->task));
  };
  std::erase_if(inbox_,
                [&](const RunInput& input) { return is_stale(std::get_if<TaskNews>(&input.message)); });
  std::erase_if(delayed_, [&](const auto& entry) { return is_stale(&entry.second); });
  if (!inbox_.empty()) return core_ ? take_turn() : fold();
  if (!core_ || (core_->is_idle() && has_rested())) send(directory_, RetireRun{run_id_, delivered_});
}

/// If not, `proceed` is called again when it has.
bool RunActor::has_rested() {
  const std::uint64_t events = core_->log().head().seq;
  if (events <= kFewEvents || !core_->record().is_live()) return true;
  if (!rests_until_) {
    const Millis rest = kRestPerEvent * events;
    rests_until_ = clock().now() + rest;
    after(rest, [this] { proceed(); });
  }
  return *rests_until_ <= clock().now();
}

/// A short run is folded here, in less time than another thread would take to wake.
void RunActor::fold() {
  busy_ = true;
  const auto read = [&fold = fold_, run_id = run_id_, self = caf::actor_cast<caf::actor>(this)] {
    return fold(run_id, [self](TaskNews news, Millis delay) {
      delay > Millis(0) ? ask(self, DelayedNews{std::move(news), delay}) : ask(self, std::move(news));
    });
  };
  const auto head = try_result([this] { return journal_.head(run_id_); });
  if (head.ok() && head.value().seq <= kFewEvents) return adopt(try_result(read));
  offload(readers_, read, [this](auto folded) { adopt(std::move(folded)); });
}

void RunActor::adopt(Result<std::shared_ptr<RunCore>> folded) {
  busy_ = false;
  if (folded.ok()) {
    core_ = std::move(folded.value());
    return proceed();
  }
  // Callers are told at once. Wakes and signals are kept for another try, so that no run is stranded.
  const bool gone = folded.error().kind() == ErrorKind::not_found;
  std::erase_if(inbox_, [&](const RunInput& input) {
    if (input.reply) input.reply(folded.error());
    return input.reply || gone;
  });
  if (!gone) spdlog::error("cannot read {}: {}", run_id_, folded.error().what());
  inbox_.empty() ? proceed() : after(kFoldRetryDelay, [this] { proceed(); });
}

void RunActor::take_turn() {
  busy_ = true;
  rests_until_.reset();
  core_->take_turn(std::exchange(inbox_, {}), [self = caf::actor_cast<caf::actor>(this)](Result<> outcome) {
    ask(self, Committed{std::move(outcome)});
  });
}

}  // namespace helix::actors
