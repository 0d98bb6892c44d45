#pragma once

#include <list>

#include "actors/mesh/calls.hpp"
#include "actors/placement/commit_replicator.hpp"
#include "actors/placement/executor_table.hpp"
#include "actors/placement/needs.hpp"
#include "protocol/messages/run.hpp"

namespace helix::actors {

/// The placement actor, as its jobs see it. They use it only in that actor.
class Placer {
 public:
  Placer(const ExecutorHost& host, IdSource& ids, Mesh* mesh, const MirrorService& mirrors,
         const CommitReplicator& replicator, const Runs& runs)
      : host(host),
        mesh(mesh),
        mirrors(mirrors),
        replicator(replicator),
        runs(runs),
        self(mesh != nullptr ? mesh->self() : Peer{"local"}),
        table(self, ids, [this](const RecallExecutor& recalled) { recall(recalled); }) {}
  virtual ~Placer() = default;

  /// A callback for any thread, which has `then` called in the actor.
  virtual Done<> in_actor(Done<> then) = 0;
  /// Calls `then` once a slot, a link or a lane may have changed, and in a moment at the latest.
  virtual void wait_for_change(Done<> then) = 0;
  virtual void wake_jobs() = 0;
  /// See `DismissLanes`.
  virtual void dismiss(const std::string& run_id) = 0;

  void recall(const RecallExecutor& recalled) const {
    recalled.executor.node == self.name ? host.send(recalled)
                                        : tell_node(*mesh, recalled.executor.node, recalled);
  }

  const ExecutorHost& host;
  Mesh* const mesh;
  const MirrorService& mirrors;
  const CommitReplicator& replicator;
  const Runs& runs;
  const Peer self;
  ExecutorTable table;
  bool is_stopping = false;
};

class PlacedJob;

struct LaneState {
  std::list<PlacedJob> jobs;       ///< the first is under way
  std::optional<ExecutorId> slot;  ///< the one that has been reported
  int losses = 0;
  bool ref_is_recovered = false;
  bool is_dismissed = false;
  bool run_has_ended = false;
};

/// One job on its way: obtain its commits, choose an executor, supply that one's node, perform, keep the
/// work. It has one thing under way at a time, and all its steps are taken in the placement actor.
class PlacedJob {
 public:
  PlacedJob(Placer& placer, std::uint64_t number, LaneState& lane, RunJob asked, Done<JobReply> reply)
      : placer_(placer),
        lane_(lane),
        id_(asked.context.run_id, asked.lane),
        number_(number),
        request_{std::move(asked.context), std::move(asked.job)},
        reply_(std::move(reply)),
        needs_(placer.mesh != nullptr ? needs_of(request_) : JobNeeds{JobLocation::leader}) {}

  std::uint64_t number() const { return number_; }

  /// `ended` is called, in a later message, when the job has been answered.
  void begin(std::function<void()> ended);
  void halt();

 private:
  /// The reply once its work is safe; none if the job is to be done again on another node.
  using TryDone = Done<std::optional<JobReply>>;

  Mesh& mesh() const { return *placer_.mesh; }
  ExecutorTable& table() const { return placer_.table; }
  MissionContext& context() { return request_.context; }
  std::string mission() const { return needs_.has_a_run ? id_.first : ""; }
  bool is_own(const ExecutorId& executor) const { return executor.node == placer_.self.name; }
  bool runs_tests_away(const ExecutorId& executor) const;
  static workspace::StampedRef base_ref(const std::string& commit) { return {"bases/" + commit, commit}; }

  void check_halt() const;
  template <class T>
  Done<T> resume(std::type_identity_t<Done<T>> next);
  template <class T, class Outcome>
  Done<T> then(const Done<Outcome>& done, auto next);
  Done<> continue_with(void (PlacedJob::*step)());
  void record_news(Done<> done);
  void wait(const Done<>& again);
  void pause(const std::string& reason, const Done<>& again);
  template <class Message>
  void retry_until_quorum(const Message& message, const ReplyTo<Message>& done);

  void await_term();
  void obtain_commits();
  void look_for_home();
  std::string home_is_absent() const;
  void choose_executor();
  void claim_slot();
  void report_move(std::string_view reason);
  void vacate();
  void leave(const ExecutorId& executor, std::string_view reason, bool is_unfit);

  void try_on(const ExecutorId& executor);
  void give_up_on(const ExecutorId& executor, const Error& error);
  void supply_and_perform(const ExecutorId& executor, const Done<JobResult>& done);
  ExecutorTable::WorkspaceNotes& notes_on(const ExecutorId& executor) const;
  bool is_on_trial(const ExecutorId& executor) const;
  void supply(const ExecutorId& executor, const Done<>& done);
  void prove(const ExecutorId& executor, const Done<>& done);
  void perform(const ExecutorId& executor, JobRequest request, const Done<JobResult>& done);

  void check_result(const ExecutorId& executor, JobResult result, const TryDone& done);
  void ask_home(const ExecutorId& first, const JobReply& refusal, const TryDone& done);
  void keep_work(const ExecutorId& executor, JobResult result, const TryDone& done);

  Placer& placer_;
  LaneState& lane_;
  const LaneId id_;
  const std::uint64_t number_;
  JobRequest request_;
  const Done<JobReply> reply_;
  JobNeeds needs_;
  Done<JobReply> end_;
  std::int64_t term_ = 0;
  std::string home_;  ///< or the node that stands in for it
  std::string waits_for_;
  std::vector<PlacementNews> news_;  ///< is journaled before the job starts, waits or ends
  std::optional<ExecutorId> performing_on_;
  bool has_begun_ = false;  ///< on the executor that is being tried
  bool is_halted_ = false;
};

}  // namespace helix::actors
