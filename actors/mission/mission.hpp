#pragma once

#include "actors/mission/crew.hpp"
#include "actors/mission/state.hpp"
#include "actors/run/run_core.hpp"
#include "actors/services.hpp"

namespace helix::actors {

/// The lane of a mission's own jobs. Each attempt has the lane of its number.
inline constexpr int kOwnLane = 0;

/// The one external call that a mission makes.
inline constexpr std::string_view kPublishCall = "publish";

/// A coding mission. `step` picks the next stage from the state alone, and the stages act through the methods
/// here. A stage that a crash interrupts has left no event, so it is simply picked again.
class Mission final : public Machine {
 public:
  Mission(RunCore& run, Services& services) : run_(run), services_(services) {}

  void apply(const Event& event) override { state_.apply(event); }
  void step() override;
  void react() override;
  bool can_repeat(std::string_view call_id) const override { return call_id != kPublishCall; }
  Json close(std::string_view reason) override;

  RunCore& run() const { return run_; }
  Services& services() const { return services_; }
  const MissionState& state() const { return state_; }
  Site site() const;
  /// None without a deadline; never negative.
  std::optional<Millis> time_left() const;
  bool is_late() const { return time_left() == Millis(0); }

  /// Has a job done, stopping it after `limit`. The lane is busy until `then` gets the reply.
  template <class Job>
  void order(int lane, const Job& job, Done<typename Job::Reply> then, std::optional<Millis> limit = {}) {
    send(lane, Job::kName, to_json(job), limit, [then = std::move(then)](const Result<Json>& reply) {
      then(try_result([&] { return from_json<typename Job::Reply>(reply.value()); }));
    });
  }
  /// Any other work for a lane.
  void occupy(int lane, std::function<Cancel(Done<Json>)> work, Done<Json> then);
  bool is_busy(int lane) const { return busy_.contains(lane); }
  /// True the first time that it is called for a lane.
  bool first_interruption(int lane) { return interrupted_.insert(lane).second; }

  /// Sets the money aside, asks, and settles. A call that the budget does not allow is an answer with a
  /// problem.
  void ask(Question question, std::function<void(Answer)> then);

  /// The excerpts of the last checkpoint. If they have to be fetched, it starts that and gives null, and the
  /// caller is to be stepped again.
  const Excerpts* excerpts(int lane = kOwnLane);

 private:
  void send(int lane, std::string_view name, Json job, std::optional<Millis> limit, Done<Json> then);
  void finish();
  void dismiss_crew();

  RunCore& run_;
  Services& services_;
  MissionState state_;
  std::set<int> busy_;
  std::set<int> interrupted_;
  std::optional<std::pair<std::string, Excerpts>> excerpts_;
};

}  // namespace helix::actors
