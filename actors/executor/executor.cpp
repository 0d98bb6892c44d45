#include "actors/executor/executor.hpp"

#include "actors/executor/excerpts.hpp"
#include "actors/executor/existing_change.hpp"
#include "actors/mission/strategies/command_line.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {

template <class... Jobs>
Json Executor::dispatch(const Order& order) {
  Json reply;
  const bool known =
      ((order.name == Jobs::kName && (reply = to_json(run(from_json<Jobs>(order.job))), true)) || ...);
  if (!known) fail(ErrorKind::method_not_found, "an executor has no job named {}", order.name);
  return reply;
}

Json Executor::perform(const Order& order, std::stop_token stop) {
  site_ = order.site;
  stop_ = std::move(stop);
  workspace::check_stop(stop_);
  refs_ = order.refs;
  to_keep_.clear();
  workshop_->enter(site_);
  Json reply;
  const auto work = [&] {
    reply = dispatch<SurveyJob, HouseJob, ReadyJob, PreflightJob, BaselineJob, ExcerptJob, SearchBidJob,
                     CollectJob, SearchJob, CommandJob, ToolJob, ValidateJob, JudgeJob, DeliverJob, ReplayJob,
                     PushJob, DiffJob, ApplyJob>(order);
  };
  // A command or a call must not be done twice, so those jobs repeat only their other steps.
  order.name == CommandJob::kName || order.name == ToolJob::kName ? work() : with_mending(work);
  if (order.name != ReadyJob::kName) reply = workshop_->masked(site_, std::move(reply));
  return refs_ ? to_json(Performed{std::move(reply), to_keep_}) : reply;
}

void Executor::with_mending(const std::function<void()>& work) {
  const auto first = try_result(work);
  if (first.ok()) return;
  const ErrorKind code = first.error().kind();
  if (stop_.stop_requested() || (code != ErrorKind::internal && code != ErrorKind::not_found))
    throw first.error();
  const auto rebuilt = try_result([&] { return workshop_->rebuild_mirror(site_, stop_); });
  if (!rebuilt.ok() || !rebuilt.value()) throw first.error();
  const auto second = try_result(work);
  if (second.ok()) return;
  fail(second.error().kind(),
       "the mirror {} was damaged, and what this needs of it could not be restored: {}",
       mirror().path().string(), second.error().what());
}

std::optional<std::string> Executor::kept(const std::string& name) {
  if (!refs_) return mirror().kept(name);
  const auto found = refs_->find(name);
  return found == refs_->end() ? std::nullopt : std::optional(found->second);
}

void Executor::keep(const std::string& name, const std::string& commit) {
  if (!refs_) return mirror().keep(name, commit);
  (*refs_)[name] = to_keep_[name] = commit;
}

MissionSurveyed Executor::run(const SurveyJob& job) {
  MissionSurveyed survey = job.earlier.value_or(MissionSurveyed{});
  if (job.earlier) {
    site_.mirror = mirror_of(survey);
  } else if (site_.inputs.change) {
    const std::string base = site_.inputs.change->patch ? site_.inputs.base.value_or("HEAD") : "HEAD";
    survey = survey_change(checkout(), mirror(), site_.inputs,
                           workshop_->confidential(site_, checkout().resolve(base)), stop_);
  } else {
    const std::string base = checkout().resolve(site_.inputs.base.value_or("HEAD"));
    const workspace::Start start =
        import_start(checkout(), mirror(), site_.inputs.base, stop_, workshop_->confidential(site_, base));
    survey = {.base = start.base, .base_branch = start.branch, .origin = start.commit, .start = start.commit};
    if (site_.inputs.node) survey.mirror = mirror().name();
  }
  survey.root = checkout().root();
  survey.subfolder = checkout().subfolder();
  survey.remote_url = checkout().remote_url();
  keep(site_.run_id + "/start", survey.start);
  return survey;
}

MissionHoused Executor::run(const HouseJob& /*job*/) { return workshop_->housing(site_, stop_); }

std::vector<Unavailable> Executor::run(const PreflightJob& job) {
  const workspace::SandboxFactory& sandboxes = workshop_->sandboxes(site_, stop_);
  std::vector<Unavailable> unavailable;
  for (const NamedStrategy& strategy : job.strategies) {
    if (!strategy.is_command()) continue;
    const std::string program = program_of(strategy);
    const auto found = try_result([&] {
      workspace::Worktree worktree(mirror(), site_.origin, stop_);
      auto sandbox = sandboxes.open(worktree, workspace::SandboxMode::fresh, grants_of(strategy));
      if (sandbox.run({"command -v -- " + workspace::shell_quote(program), subfolder()}, stop_).ok()) return;
      fail(ErrorKind::invalid_params,
           "the sandbox has no program '{}'; put it on the PATH, or grant its folder in mounts",
           one_line(program));
    });
    workspace::check_stop(stop_);
    if (!found.ok()) unavailable.push_back({strategy.name, found.error().what()});
  }
  return unavailable;
}

Measured Executor::run(const BaselineJob& job) {
  Measured measured{job.commit == site_.origin ? workshop_->origin_baseline(site_, stop_)
                                               : validator().baseline(job.commit, stop_)};
  if (measured.baseline.state != workspace::BaselineState::cannot_run) {
    measured.targets = validator().targets(job.commit, {job.must_pass, job.checks, job.planned}, stop_);
  }
  return measured;
}

Excerpts Executor::run(const ExcerptJob& job) {
  return excerpts_of(mirror(), job.commit, subfolder(), job.hints);
}

sim::Bid Executor::run(const SearchBidJob& job) {
  const auto bid = bid_search(job.kind, mirror(), validator().search_problem(job.commit, job.targets, stop_));
  return {bid.summary, bid.files, bid.confidence};
}

workspace::Validation Executor::run(const ValidateJob& job) {
  return validator().validate(job.base, job.candidate, job.targets, job.inquiry, stop_);
}

workspace::Validation Executor::run(const JudgeJob& job) {
  const Measured base = run(job.base);
  if (base.baseline.state == workspace::BaselineState::cannot_run) return {.reason = base.baseline.reason};
  return validator().validate(job.base.commit, job.candidate, base.targets, job.inquiry, stop_);
}

std::vector<workspace::FileChange> Executor::run(const DeliverJob& job) {
  deliver_branch(checkout(), mirror(), job.commit, job.branch, stop_);
  return mirror().changes(site_.origin, job.commit);
}

std::string Executor::run(const ReplayJob& job) {
  const workspace::Merged merged = mirror().replay(site_.origin, job.commit, job.onto, job.message);
  if (!merged.conflicts.empty()) {
    fail(ErrorKind::lifecycle_conflict, "the change rests on uncommitted work in {}",
         one_line(merged.conflicts.front()));
  }
  keep(site_.run_id + "/published", merged.commit);
  return merged.commit;
}

bool Executor::run(const PushJob& job) {
  push_branch(checkout(), mirror(), job.commit, job.branch, stop_);
  return true;
}

std::string Executor::end_of(const Change& change) {
  if (!change.to.empty()) return change.to;
  const auto commit = kept(change.ref);
  if (!commit) fail(ErrorKind::not_found, "no work is kept under {}", change.ref);
  return *commit;
}

std::string Executor::run(const DiffJob& job) { return to_base64(mirror().diff(job.from, end_of(job))); }

workspace::Applied Executor::run(const ApplyJob& job) {
  return apply_change(checkout(), mirror(), job.from, end_of(job), stop_);
}

}  // namespace helix::actors
