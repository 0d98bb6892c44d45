#pragma once

#include "actors/executor/mission_workspace.hpp"
#include "actors/executor/workspaces.hpp"
#include "protocol/events/mission.hpp"
#include "protocol/messages/jobs.hpp"
#include "workspace/git/mirror.hpp"
#include "workspace/git/transfer.hpp"

namespace helix::actors {

/// Does jobs in a mission's workspace. It holds at most one worktree, and nothing that a restart needs. The
/// threads that use it must outlive it, since sandboxes die with the thread that started them.
class Executor final : public JobRunner {
 public:
  explicit Executor(std::shared_ptr<MissionWorkspace> shared) : workspace_(std::move(shared)) {}

  JobResult perform(const JobRequest& request, std::stop_token stop) override;

 private:
  /// The reply as the journal may hold it: valid UTF-8, and without credentials.
  template <class Reply>
  Reply masked(Reply reply);
  /// Does `work`, and does it again if it failed because the mirror was damaged.
  void with_mending(const std::function<void()>& work);

  MissionSurveyed run(const SurveyJob& job);
  MissionTies run(const FindTiesJob& job);
  static bool run(const ReadyJob& /*job*/) { return true; }
  std::vector<Unavailable> run(const PreflightJob& job);
  Measured run(const BaselineJob& job);
  Excerpts run(const ExcerptJob& job);
  sim::Bid run(const SearchBidJob& job);
  workspace::Validation run(const ValidateJob& job);
  workspace::Validation run(const JudgeJob& job);
  std::vector<workspace::FileChange> run(const DeliverJob& job);
  std::string run(const ReplayJob& job);
  bool run(const PushJob& job);
  std::string run(const DiffJob& job);
  workspace::Applied run(const ApplyJob& job);

  // The jobs that work in the worktree. Whatever they change goes under the attempt's ref before they reply,
  // so the worktree is never the only copy.
  AttemptExecuted run(const CollectJob& job);
  AttemptExecuted run(const SearchJob& job);
  AttemptExecuted run(const CommandJob& job);
  ToolReply run(const ToolJob& job);
  void open_worktree(const Grants& grants, const std::string& commit);
  /// Says why any file's change was undone and not kept.
  std::optional<std::string> keep_work(const Assignment& assignment, const std::string& label);
  std::string snapshot(const std::string& label);
  void close_worktree();

  const workspace::Checkout& checkout() { return workspace_->checkout(context_); }
  const workspace::Mirror& mirror() { return workspace_->mirror(context_); }
  const std::string& subfolder() { return workspace_->subfolder(context_); }
  workspace::Validator& validator() { return workspace_->validator(context_, stop_); }
  std::string end_of(const KeptChange& change);
  /// The mirror's refs, unless the request has brought its own.
  std::optional<std::string> kept(const std::string& name);
  void keep(const std::string& name, const std::string& commit);

  std::shared_ptr<MissionWorkspace> workspace_;
  MissionContext context_;
  std::stop_token stop_;
  std::optional<Refs> refs_;
  Refs to_keep_;
  std::optional<workspace::Worktree> worktree_;
  std::optional<workspace::Sandbox> sandbox_;
  /// For each call whose work was kept before a restart, the commit before it.
  std::map<std::string, std::string> before_call_;
};

/// What a planner and bidders are shown of a commit: a few thousand tokens, chosen by the rare words that
/// files share with `hints`. `project` is the folder of the mission, relative to the root.
Excerpts excerpts_of(const workspace::Mirror& mirror, const std::string& commit, const std::string& project,
                     std::string_view hints);

/// Copies the change that a check is asked about to the mirror. The survey's `origin` is its base, and its
/// `start` one commit on that which holds all of it. Throws `invalid_params` if there is no change, or a
/// patch does not apply.
MissionSurveyed survey_change(const workspace::Checkout& checkout, const workspace::Mirror& mirror,
                              const MissionInputs& inputs, const workspace::Confidential& confidential,
                              const std::stop_token& stop);

}  // namespace helix::actors
