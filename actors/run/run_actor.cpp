#include "actors/run/run_actor.hpp"

#include <spdlog/spdlog.h>

#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/node/worker_pool.hpp"
#include "actors/run/run_core.hpp"
#include "storage/journal.hpp"

namespace helix::actors {
namespace {

constexpr auto kFoldRetryDelay = std::chrono::seconds(2);
/// Folding costs by the event, so a run with many stays in memory for a while when it waits. However often
/// it is woken, it then spends only a small share of its time being folded.
constexpr Millis kRestPerEvent{1};
constexpr std::uint64_t kFewEvents = 200;

class RunShell final : public RunActor::base {
 public:
  RunShell(caf::actor_config& config, Services* services, std::string run_id, RunDirectoryActor directory)
      : RunActor::base(config),
        services_(*services),
        run_id_(std::move(run_id)),
        directory_(std::move(directory)) {}

  behavior_type make_behavior() override {
    return {
        [this](Delivery& delivery) {
          ++deliveries_;
          inbox_.push_back(std::move(delivery));
          proceed();
        },
        [this](RunInput& input) {
          if (!core_) return;
          inbox_.push_back({.input = std::move(input)});
          proceed();
        },
        [this](fold_atom) { proceed(); },
        [this](Folded& folded) { adopt(std::move(folded)); },
        [this](const Committed& committed) {
          busy_ = false;
          if (!committed.outcome.ok()) return cannot_commit(committed.outcome.error());
          if (core_->start_tasks()) return take_turn();
          proceed();
        },
    };
  }

  /// The core holds a handle to this actor, so the two would keep each other alive.
  void on_exit() override { core_.reset(); }

 private:
  RunActor handle() { return caf::actor_cast<RunActor>(this); }

  void proceed() {
    if (busy_) return;
    if (!inbox_.empty()) return core_ ? take_turn() : fold();
    if (!core_ || (core_->is_idle() && has_rested()))
      send(directory_, retire_atom::value, run_id_, deliveries_);
  }

  /// If not, `proceed` is called again when it has.
  bool has_rested() {
    const std::uint64_t events = core_->log().head().seq;
    if (events <= kFewEvents || !core_->record().is_live()) return true;
    if (!rests_until_) {
      const Millis rest = kRestPerEvent * events;
      rests_until_ = std::chrono::steady_clock::now() + rest;
      delayed_send(handle(), rest, fold_atom::value);
    }
    return *rests_until_ <= std::chrono::steady_clock::now();
  }

  /// A short run is folded here, in less time than another thread would take to wake.
  void fold() {
    busy_ = true;
    const auto read = [&services = services_, run_id = run_id_, self = handle()] {
      const auto post = [self](RunInput input) { caf::anon_send(self, std::move(input)); };
      return Folded{attempt([&] { return std::make_shared<RunCore>(services, run_id, post); })};
    };
    const auto head = attempt([this] { return services_.journal->head(run_id_); });
    if (head.ok() && head.value().seq <= kFewEvents) return adopt(read());
    services_.readers->post([read, self = handle()] { caf::anon_send(self, read()); });
  }

  void adopt(Folded folded) {
    busy_ = false;
    if (!folded.core.ok()) return cannot_fold(folded.core.error());
    core_ = std::move(folded.core.value());
    proceed();
  }

  void take_turn() {
    busy_ = true;
    rests_until_.reset();
    std::vector<RunInput> inputs;
    for (Delivery& delivery : std::exchange(inbox_, {})) inputs.push_back(std::move(delivery.input));
    core_->take_turn(std::move(inputs), [self = handle()](Result<> outcome) {
      caf::anon_send(self, Committed{std::move(outcome)});
    });
  }

  /// Callers are told at once. Wakes and signals are kept for another try, so that no run is stranded.
  void cannot_fold(const Error& error) {
    const bool gone = error.code() == Code::not_found;
    std::erase_if(inbox_, [&](const Delivery& delivery) {
      if (delivery.refused) delivery.refused(error);
      return delivery.refused || gone;
    });
    if (!gone) spdlog::error("cannot read {}: {}", run_id_, error.what());
    if (inbox_.empty()) return proceed();
    delayed_send(handle(), kFoldRetryDelay, fold_atom::value);
  }

  /// The core is ahead of the disk, and must not act on what it believes.
  void cannot_commit(const Error& error) {
    spdlog::error("{} stops until the server restarts: {}", run_id_, error.what());
    core_.reset();
    std::erase_if(inbox_, [](const Delivery& delivery) { return delivery.run_id.empty(); });
    proceed();
  }

  Services& services_;
  const std::string run_id_;
  const RunDirectoryActor directory_;
  std::shared_ptr<RunCore> core_;
  std::vector<Delivery> inbox_;
  std::uint64_t deliveries_ = 0;
  std::optional<std::chrono::steady_clock::time_point> rests_until_;
  bool busy_ = false;  ///< the core is being folded or committed, and is not ours to touch
};

}  // namespace

RunActor spawn_run_actor(caf::actor_system& system, Services& services, std::string run_id,
                         RunDirectoryActor directory) {
  return system.spawn<RunShell>(&services, std::move(run_id), std::move(directory));
}

}  // namespace helix::actors
