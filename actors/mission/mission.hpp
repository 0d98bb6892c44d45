#pragma once

#include "actors/agent/models.hpp"
#include "actors/mission/forges.hpp"
#include "actors/mission/outcomes.hpp"
#include "actors/run/run_core.hpp"
#include "actors/tools/gate.hpp"
#include "protocol/messages/bid.hpp"
#include "protocol/messages/executors.hpp"

namespace helix::actors {

/// The lane of a mission's own jobs. Each attempt has the lane of its number.
inline constexpr int kOwnLane = 0;

/// The one external call that a mission makes.
inline constexpr std::string_view kPublishCall = "publish";

/// A coding mission. `step` picks the next stage from the state alone, and the stages act through the methods
/// here. A stage that a crash interrupts has left no event, so it is simply picked again.
class Mission final : public Machine {
 public:
  /// Its bids are actors of `system`.
  Mission(RunCore& run, ActorSystem& system, Models& models, const Executors& executors,
          const OutcomeHistory& history, const Forges& forges, bool is_in_cluster)
      : run_(run),
        system_(system),
        models_(models),
        executors_(executors),
        history_(history),
        forges_(forges),
        is_in_cluster_(is_in_cluster) {}

  void apply(const Event& event) override { state_.apply(event); }
  void step() override;
  void react() override;
  bool can_repeat(std::string_view call_id) const override { return call_id != kPublishCall; }
  Json close(std::string_view reason) override;

  RunCore& run() const { return run_; }
  Models& models() const { return models_; }
  const Executors& executors() const { return executors_; }
  const OutcomeHistory& history() const { return history_; }
  bool is_in_cluster() const { return is_in_cluster_; }
  const MissionState& state() const { return state_; }
  MissionContext context() const;
  /// None without a deadline; never negative.
  std::optional<Millis> time_left() const;
  bool is_late() const { return time_left() == Millis(0); }

  /// Has a job done, stopping it after `limit`. The lane is busy until `then` gets the reply.
  template <class Kind>
  void start_job(int lane, const Kind& job, Done<ReplyOf<Kind>> then, std::optional<Millis> limit = {}) {
    const auto send = [&executors = executors_,
                       asked = RunJob{context(), lane, job, limit}](Done<ReplyOf<Kind>> done) {
      return send_job<Kind>(executors, asked, std::move(done));
    };
    run_.start<ReplyOf<Kind>>(send, occupy(lane, std::move(then)));
  }
  /// The lane is busy until the callback is called, which then calls `then`.
  template <class T>
  Done<T> occupy(int lane, Done<T> then) {
    busy_.insert(lane);
    return [this, lane, then = std::move(then)](Result<T> outcome) {
      busy_.erase(lane);
      then(std::move(outcome));
    };
  }
  bool is_busy(int lane) const { return busy_.contains(lane); }
  /// True the first time that it is called for a lane.
  bool first_interruption(int lane) { return interrupted_.insert(lane).second; }

  /// Sets the money aside for a `MakeBid` or a `DraftPlan`, asks, and settles. A call that the budget does
  /// not allow is an answer with a problem.
  template <class Request>
  void ask(Request request, std::function<void(typename Request::Reply)> then);

  /// See `Forges::of`.
  std::shared_ptr<clients::Forge> forge(bool to_publish = false) const {
    return forges_.of(state_.survey->remote_url, run_.log(), to_publish);
  }
  /// Makes a call of the forge, as a task.
  template <class T>
  void ask_forge(std::function<void(clients::Forge&, Done<T>)> call, Done<T> then) {
    const auto work = [this, call = std::move(call)](Done<T> done) {
      call(*forge(), std::move(done));
      return Cancel();
    };
    run_.start<T>(work, std::move(then));
  }

  /// The excerpts of the last checkpoint. If they have to be fetched, it starts that and gives null, and the
  /// caller is to be stepped again.
  const Excerpts* excerpts(int lane = kOwnLane);

 private:
  void finish();

  RunCore& run_;
  ActorSystem& system_;
  Models& models_;
  const Executors& executors_;
  const OutcomeHistory& history_;
  const Forges& forges_;
  const bool is_in_cluster_;
  MissionState state_;
  std::set<int> busy_;
  std::set<int> interrupted_;
  std::optional<std::pair<std::string, Excerpts>> excerpts_;
};

// The stages of a mission, in order. Each does the next thing of its stage and returns true, or returns false
// because the stage has nothing to do.

/// Survey, preflight, the issue and the baseline. It throws if the mission cannot begin.
bool step_opening(Mission& mission);
/// A check has this in place of planning and attempts: the verdict on the change that it was given.
bool step_check(Mission& mission);
/// The first plan, a new one after a failure, and their approval.
bool step_planning(Mission& mission);
/// The attempts that are open: execute, validate, then roll back or keep. It may be called while some are
/// busy.
bool step_attempts(Mission& mission);
/// The next phase's start, and its bids, simulations and choices.
bool step_phase(Mission& mission);
/// The final verdict, the branch and the report.
bool step_closing(Mission& mission);
bool step_publishing(Mission& mission);

// A mission's holds. `[[policy]]` rules on `helix.plan` and `helix.publish` name their reviewers.

Ruling ruling_on(const Mission& mission, std::string_view tool_name, const Json& args);

/// Queues a hold with the policy's reviewer and expiry, and its reason unless the hold has one.
void hold_for_review(Mission& mission, HoldQueued hold);

/// Whether what was approved is, as edited, for someone else to approve.
bool needs_another_reviewer(const Ruling& ruling, const HoldDecided& decision);

/// Why `subject` does not go ahead, given a decision other than approval.
std::string refusal_of(std::string_view subject, const HoldDecided& decision);

}  // namespace helix::actors
