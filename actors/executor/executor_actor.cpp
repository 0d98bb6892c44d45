#include "actors/executor/executor_host.hpp"
#include "actors/system/shell.hpp"

namespace helix::actors {

/// Stop the jobs that you have been given so far.
struct HaltJobs {};

/// Stop them, give up your worktree, and end.
struct EndExecutor {
  using Reply = Unit;
};

namespace {

constexpr std::chrono::seconds kLongestStop{10};
/// A job may have left its leader just as the link was lost.
constexpr std::size_t kMaxRememberedWorkspaces = 1024;

class ExecutorActor final : public Shell {
 public:
  ExecutorActor(caf::actor_config& config, std::shared_ptr<JobRunner> runner, Workers* workers)
      : Shell(config, "an executor"), runner_(std::move(runner)), in_order_(*workers, 1) {}

  caf::behavior make_behavior() override { return handling<PerformJob, HaltJobs, EndExecutor>(this); }

  void handle(PerformJob& job, Done<JobResult> reply) {
    auto work = [runner = runner_, request = std::move(job.request), stop = stop_.get_token()] {
      return runner->perform(request, stop);
    };
    offload(in_order_, std::move(work), std::move(reply));
  }

  void handle(HaltJobs /*halt*/) { std::exchange(stop_, {}).request_stop(); }

  void handle(EndExecutor /*end*/, Done<> reply) {
    stop_.request_stop();
    offload(
        in_order_, [runner = std::move(runner_)]() mutable { runner.reset(); },
        [this, reply = std::move(reply)](const Result<>& ended) {
          reply(ended);
          quit();
        });
  }

 private:
  std::shared_ptr<JobRunner> runner_;  ///< only workers use it
  WorkLane in_order_;
  std::stop_source stop_;
};

class ExecutorHostActor final : public Shell {
 public:
  ExecutorHostActor(caf::actor_config& config, Workspaces* workspaces, Workers* workers, bool in_cluster)
      : Shell(config, "the executors' host"),
        workspaces_(*workspaces),
        workers_(*workers),
        in_cluster_(in_cluster) {}

  caf::behavior make_behavior() override { return handling<ExecutorHost>(this); }

  void handle(PerformJob& job, Done<JobResult> reply) {
    if (is_stopping_) return;
    if (job.term < latest_term()) return reply(link_loss(job.leader));
    const std::string& id = job.executor.workspace;
    if (!open_.contains(id)) {
      if (std::ranges::count(ended_, id) > 0)
        return reply(Error(ErrorKind::lifecycle_conflict, "the attempt is over"));
      open_[id] = {job.leader, job.term, workspaces_.open()};
    }
    caf::actor& executor = open_[id].executors[job.executor.lane];
    if (!executor)
      executor = spawn<ExecutorActor>(std::shared_ptr<JobRunner>(open_[id].make_runner()), &workers_);
    // A job that a stopping node cuts short has not failed: it is done again after the restart, or elsewhere.
    ask(executor, std::move(job),
        resume<JobResult>([this, reply = std::move(reply)](Result<JobResult> result) {
          if (!is_stopping_) reply(std::move(result));
        }));
  }

  void handle(const RecallExecutor& recall) {
    if (recall.scope == RecallExecutor::Scope::workspace) return close(recall.executor.workspace);
    const auto workspace = open_.find(recall.executor.workspace);
    if (workspace == open_.end()) return;
    auto& executors = workspace->second.executors;
    const auto found = executors.find(recall.executor.lane);
    if (found == executors.end()) return;
    if (recall.scope == RecallExecutor::Scope::job) return ask(found->second, HaltJobs{});
    ask(executors.extract(found).mapped(), EndExecutor{}, resume(note_closing()));
  }

  void handle(const LinkChanged& link) {
    terms_[link.peer.name] = link.linked ? link.peer.term : 0;
    for (auto next = open_.begin(); next != open_.end();) {
      const auto& [id, workspace] = *next++;
      if (workspace.term < latest_term() || (!link.linked && workspace.leader == link.peer.name)) close(id);
    }
  }

  void handle(EraseWorkspaces& asked, Done<EraseWorkspaces::Reply> reply) {
    const auto erase = [&workspaces = workspaces_, missions = std::move(asked.missions)] {
      workspaces.erase(missions);
      return EraseWorkspaces::Reply();
    };
    offload(workers_, erase, std::move(reply));
  }

  void handle(StopExecutors /*stop*/, Done<> reply) {
    is_stopping_ = true;
    awaiting_stop_.push_back(std::move(reply));
    while (!open_.empty()) close(open_.begin()->first);
    closing_ == 0 ? answer_stop() : after(kLongestStop, [this] { answer_stop(); });
  }

 private:
  struct OpenWorkspace {
    std::string leader;
    std::int64_t term = 0;
    Workspaces::MakeRunner make_runner;  ///< it keeps what `setup` installed from one attempt to the next
    std::map<int, caf::actor> executors;
  };

  void close(std::string id) {
    auto closed = open_.extract(id);
    if (!closed) return;
    for (const auto& [lane, executor] : closed.mapped().executors)
      ask(executor, EndExecutor{}, resume(note_closing()));
    // What is left behind goes at the next start.
    auto remove = [&workspaces = workspaces_, id, was_lent = in_cluster_,
                   held = std::move(closed.mapped().make_runner)]() mutable {
      held = {};
      if (was_lent) workspaces.forget_lent(id);
    };
    offload(workers_, std::move(remove), note_closing());
    ended_.push_back(std::move(id));
    if (ended_.size() > kMaxRememberedWorkspaces) ended_.pop_front();
  }

  /// A stop waits until the callback has been called.
  Done<> note_closing() {
    ++closing_;
    return [this](const Result<>&) {
      if (--closing_ == 0) answer_stop();
    };
  }

  void answer_stop() {
    for (const Done<>& reply : std::exchange(awaiting_stop_, {})) reply(Unit{});
  }

  std::int64_t latest_term() const {
    std::int64_t latest = 0;
    for (const auto& [node, term] : terms_) latest = std::max(latest, term);
    return latest;
  }

  Workspaces& workspaces_;
  Workers& workers_;
  const bool in_cluster_;
  std::map<std::string, OpenWorkspace> open_;
  std::deque<std::string> ended_;
  std::map<std::string, std::int64_t> terms_;  ///< of the linked nodes
  int closing_ = 0;
  bool is_stopping_ = false;
  std::vector<Done<>> awaiting_stop_;
};

}  // namespace

void spawn_executor_host(ActorSystem& system, ExecutorHost& address, Workspaces& workspaces, Workers& workers,
                         Mesh* mesh) {
  spawn_fixed<ExecutorHostActor>(system, address, &workspaces, &workers, mesh != nullptr);
  if (mesh == nullptr) return;
  workspaces.forget_lent("");
  serve_jobs(*mesh, address);
}

}  // namespace helix::actors
