#include "actors/placement/needs.hpp"

#include "actors/executor/repositories.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "workspace/sandbox/ties.hpp"

namespace helix::actors {
namespace {

JobNeeds in_worktree(const Assignment& assignment) {
  return {JobLocation::slot, workspace::tie_of(assignment.grants), {assignment.base}, assignment.ref};
}

JobNeeds about_change(JobLocation place, const KeptChange& change) {
  return {.place = place, .commits = {change.from, change.to}, .ref = change.ref, .has_a_run = false};
}

JobNeeds needs(const SurveyJob& job) { return {.commits = {job.earlier ? job.earlier->start : ""}}; }
JobNeeds needs(const FindTiesJob& /*job*/) { return {}; }
JobNeeds needs(const PreflightJob& /*job*/) { return {}; }
JobNeeds needs(const ReadyJob& job) { return {JobLocation::slot, workspace::tie_of(job.grants)}; }
JobNeeds needs(const BaselineJob& job) { return {JobLocation::home_first, "", {job.commit}}; }
JobNeeds needs(const ExcerptJob& job) { return {JobLocation::leader, "", {job.commit}}; }
JobNeeds needs(const SearchBidJob& job) { return {JobLocation::home_first, "", {job.commit}}; }
JobNeeds needs(const CollectJob& job) {
  return {JobLocation::leader, "", {job.assignment.base}, job.assignment.ref};
}
JobNeeds needs(const SearchJob& job) { return in_worktree(job.assignment); }
JobNeeds needs(const ToolJob& job) { return in_worktree(job.assignment); }
JobNeeds needs(const ValidateJob& job) { return {JobLocation::slot, "", {job.base, job.candidate}}; }
JobNeeds needs(const JudgeJob& job) {
  return {JobLocation::home_first, "", {job.base.commit, job.candidate}};
}
JobNeeds needs(const DeliverJob& job) { return {.commits = {job.commit}}; }
JobNeeds needs(const ReplayJob& job) { return {JobLocation::leader, "", {job.commit, job.onto}}; }
JobNeeds needs(const PushJob& job) { return {.commits = {job.commit}}; }
JobNeeds needs(const DiffJob& job) { return about_change(JobLocation::leader, job); }
JobNeeds needs(const ApplyJob& job) { return about_change(JobLocation::home, job); }

JobNeeds needs(const CommandJob& job) {
  JobNeeds found = in_worktree(job.assignment);
  found.spends = true;
  return found;
}

}  // namespace

JobNeeds needs_of(const JobRequest& request) {
  JobNeeds found = std::visit([](const auto& job) { return needs(job); }, request.job);
  const MissionContext& context = request.context;
  found.commits.push_back(context.origin);
  std::erase(found.commits, "");
  const std::string tie = context.ties ? context.ties->tie : "it began before there was a cluster";
  if (!tie.empty()) found.tie = tie;
  if (found.place == JobLocation::home_first && (!found.tie.empty() || !context.home_baseline))
    found.place = JobLocation::home;
  return found;
}

BaselineDigest digest_of(const workspace::Baseline& baseline) {
  const Json outcome = json_object("state", baseline.state, "suites", baseline.suites.size(), "passed",
                                   baseline.passed + baseline.flaky.count, "skipped", baseline.skipped,
                                   "failing", baseline.failing, "could_not_run", baseline.could_not_run,
                                   "checks", baseline.failing_checks);
  return {baseline.commit, to_hex(sha256(outcome.text())), baseline.reason};
}

std::string shortfall(const BaselineDigest& home, const workspace::Baseline& here) {
  if (digest_of(here).digest == home.digest) return "";
  if (here.state == workspace::BaselineState::cannot_run) return here.reason;
  if (here.reason == home.summary) return "other tests or checks fail there than at the home";
  return fmt::format("its baseline is \"{}\", and the home's \"{}\"", here.reason, home.summary);
}

std::string doubt_about(const Job& job, const JobReply& reply) {
  if (std::holds_alternative<CommandJob>(job)) {
    const auto& work = std::get<AttemptExecuted>(reply);
    return work.cost_usd == 0 ? work.fault.value_or("") : "";
  }
  if (const auto* measured = std::get_if<Measured>(&reply))
    return measured->baseline.state == workspace::BaselineState::cannot_run ? measured->baseline.reason : "";
  // A test that fails on both baselines may go on to need what only the home has.
  const auto* validation = std::get_if<workspace::Validation>(&reply);
  return validation == nullptr || validation->accepted() ? "" : validation->reason;
}

void require_own_work(const std::string& node, const MissionContext& context, const JobResult& done) {
  for (const auto& [name, commit] : done.to_keep) {
    if (!name.starts_with(context.run_id + '/') || name.find("..") != std::string::npos)
      fail(ErrorKind::authz_denied, "{} tried to move {}, which is not this mission's", node, one_line(name));
  }
  const auto* survey = std::get_if<MissionSurveyed>(&done.reply);
  if (survey == nullptr) return;
  const std::string own = workspace::Mirror::name_for(context.inputs.node.value() + ':' + survey->root);
  if (mirror_of(*survey) != (context.mirror.empty() ? own : context.mirror))
    fail(ErrorKind::authz_denied, "{} named a mirror that is not this checkout's", node);
}

}  // namespace helix::actors
