#pragma once

#include "actors/executor/mission_workspace.hpp"

namespace helix::actors {

/// A worktree executor without its actor. It holds at most one worktree, and nothing that a restart needs.
/// One thread uses it, which must outlive it, since sandboxes die with the thread that started them.
class Executor {
 public:
  explicit Executor(std::shared_ptr<MissionWorkspace> workshop) : workshop_(std::move(workshop)) {}

  /// Blocks until the job is done, and gives its reply. On a stop, a search or a command still keeps and
  /// reports its work; any other job throws.
  Json perform(const Order& order, std::stop_token stop);

 private:
  template <class... Jobs>
  Json dispatch(const Order& order);
  /// Does `work`, and does it again if it failed because the mirror was damaged.
  void with_mending(const std::function<void()>& work);

  MissionSurveyed run(const SurveyJob& job);
  MissionHoused run(const HouseJob& job);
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

  // The jobs that work in the worktree.
  AttemptExecuted run(const CollectJob& job);
  AttemptExecuted run(const SearchJob& job);
  AttemptExecuted run(const CommandJob& job);
  ToolReply run(const ToolJob& job);
  void open_worktree(const Grants& grants, const std::string& commit);
  /// Says why any file's change was undone and not kept.
  std::optional<std::string> keep_work(const Assignment& assignment, const std::string& label);
  std::string snapshot(const std::string& label);
  void close_worktree();

  const workspace::Checkout& checkout() { return workshop_->checkout(site_); }
  const workspace::Mirror& mirror() { return workshop_->mirror(site_); }
  const std::string& subfolder() { return workshop_->subfolder(site_); }
  workspace::Validator& validator() { return workshop_->validator(site_, stop_); }
  std::string end_of(const Change& change);
  /// The mirror's refs, unless the order has brought its own.
  std::optional<std::string> kept(const std::string& name);
  void keep(const std::string& name, const std::string& commit);

  std::shared_ptr<MissionWorkspace> workshop_;
  Site site_;
  std::stop_token stop_;
  std::optional<Refs> refs_;
  Refs to_keep_;
  std::optional<workspace::Worktree> worktree_;
  std::optional<workspace::Sandbox> sandbox_;
  /// For each call whose work was kept before a restart, the commit before it.
  std::map<std::string, std::string> before_call_;
};

}  // namespace helix::actors
