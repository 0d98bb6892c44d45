#include "actors/placement/needs.hpp"

#include "protocol/base/crypto.hpp"
#include "workspace/sandbox/ties.hpp"

namespace helix::actors {
namespace {

Needs in_worktree(const Assignment& assignment) {
  return {Place::slot, workspace::tie_of(assignment.grants), {assignment.base}, assignment.ref};
}

Needs about_change(Place place, const Change& change) {
  return {.place = place, .commits = {change.from, change.to}, .ref = change.ref, .has_a_run = false};
}

Needs needs(const SurveyJob& job) { return {.commits = {job.earlier ? job.earlier->start : ""}}; }
Needs needs(const ReadyJob& job) { return {Place::slot, workspace::tie_of(job.grants)}; }
Needs needs(const BaselineJob& job) { return {Place::home_first, "", {job.commit}}; }
Needs needs(const ExcerptJob& job) { return {Place::leader, "", {job.commit}}; }
Needs needs(const SearchBidJob& job) { return {Place::home_first, "", {job.commit}}; }
Needs needs(const CollectJob& job) { return {Place::leader, "", {job.assignment.base}, job.assignment.ref}; }
Needs needs(const SearchJob& job) { return in_worktree(job.assignment); }
Needs needs(const ToolJob& job) { return in_worktree(job.assignment); }
Needs needs(const ValidateJob& job) { return {Place::slot, "", {job.base, job.candidate}}; }
Needs needs(const JudgeJob& job) { return {Place::home_first, "", {job.base.commit, job.candidate}}; }
Needs needs(const DeliverJob& job) { return {.commits = {job.commit}}; }
Needs needs(const ReplayJob& job) { return {Place::leader, "", {job.commit, job.onto}}; }
Needs needs(const PushJob& job) { return {.commits = {job.commit}}; }
Needs needs(const DiffJob& job) { return about_change(Place::leader, job); }
Needs needs(const ApplyJob& job) { return about_change(Place::home, job); }

Needs needs(const CommandJob& job) {
  Needs found = in_worktree(job.assignment);
  found.spends = true;
  return found;
}

/// A job that is not listed needs only its home.
template <class... Jobs>
Needs needs_among(const Order& order) {
  Needs found;
  ((order.name == Jobs::kName ? void(found = needs(from_json<Jobs>(order.job))) : void()), ...);
  return found;
}

}  // namespace

Needs needs_of(const Order& order) {
  Needs found = needs_among<SurveyJob, ReadyJob, BaselineJob, ExcerptJob, SearchBidJob, CollectJob, SearchJob,
                            CommandJob, ToolJob, ValidateJob, JudgeJob, DeliverJob, ReplayJob, PushJob,
                            DiffJob, ApplyJob>(order);
  const Site& site = order.site;
  found.commits.push_back(site.origin);
  std::erase(found.commits, "");
  const std::string tie = site.housed ? site.housed->tie : "it began before there was a cluster";
  if (!tie.empty()) found.tie = tie;
  if (found.place == Place::home_first && (!found.tie.empty() || !site.yardstick)) found.place = Place::home;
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

std::string doubt_about(const Order& order, const Json& reply) {
  if (order.name == CommandJob::kName) {
    const auto work = from_json<AttemptExecuted>(reply);
    return work.cost_usd == 0 ? work.fault.value_or("") : "";
  }
  if (order.name == BaselineJob::kName) {
    const auto baseline = from_json<Measured>(reply).baseline;
    return baseline.state == workspace::BaselineState::cannot_run ? baseline.reason : "";
  }
  // A test that fails on both baselines may go on to need what only the home has.
  if (order.name == ValidateJob::kName || order.name == JudgeJob::kName) {
    const auto validation = from_json<workspace::Validation>(reply);
    return validation.accepted() ? "" : validation.reason;
  }
  return "";
}

}  // namespace helix::actors
