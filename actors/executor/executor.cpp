#include "actors/executor/executor.hpp"

#include <fmt/format.h>
#include <ranges>

#include "actors/executor/command_line.hpp"
#include "actors/executor/repositories.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "workspace/tools/tools.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxNamedFiles = 50;
constexpr std::size_t kMaxCommandSummaryBytes = 2000;
/// How many calls can be done and not yet journaled: those of one reply.
constexpr std::size_t kMaxUndoneCalls = 256;
constexpr std::string_view kCostFile = "cost";
/// The exit statuses by which a shell says that it could not start a program.
constexpr std::array kNotStarted{126, 127};

std::string outcome_text(const workspace::ProcessResult& result) {
  const std::string ending = result.ending == workspace::Ending::timed_out ? "ran out of time"
                             : result.ending == workspace::Ending::stopped
                                 ? "was stopped"
                                 : fmt::format("exited with {}", result.exit_code);
  const std::string output = clip_middle(printable(trim(result.output)), kMaxCommandSummaryBytes);
  return fmt::format("the command {}{}{}", ending, output.empty() ? "" : ":\n", output);
}

class RealWorkspaces final : public Workspaces {
 public:
  RealWorkspaces(fs::path data_dir, const config::Settings& settings, const storage::Secrets& secrets)
      : data_dir_(std::move(data_dir)), settings_(settings), secrets_(secrets) {}

  MakeRunner open() override {
    const auto listed = [this](const fs::path& root, const fs::path& folder) {
      return listed_grants(*settings_.config(), root, folder).value_or(Grants{});
    };
    return [shared = std::make_shared<MissionWorkspace>(data_dir_, settings_.environment(), secrets_,
                                                        settings_.config()->sandbox, listed)] {
      return std::make_unique<Executor>(shared);
    };
  }

  void forget_lent(const std::string& workspace_id) override {
    for (const workspace::Mirror& each : workspace::Mirror::all(data_dir_))
      each.forget(workspace_id.empty() ? std::string(kLentRefs)
                                       : fmt::format("{}/{}", kLentRefs, workspace_id));
  }

  void erase(const std::vector<std::string>& missions) override {
    workspace::erase_missions(data_dir_, missions);
  }

 private:
  const fs::path data_dir_;
  const config::Settings& settings_;
  const storage::Secrets& secrets_;
};

}  // namespace

std::unique_ptr<Workspaces> make_workspaces(fs::path data_dir, const config::Settings& settings,
                                            const storage::Secrets& secrets) {
  return std::make_unique<RealWorkspaces>(std::move(data_dir), settings, secrets);
}

template <class Reply>
Reply Executor::masked(Reply reply) {
  JsonWriter out;
  write_json(out, reply);
  const bool is_exact = !out.has_replaced();
  const Json written = out.take();
  const Json shown = workspace_->masked(context_, written);
  return is_exact && shown == written ? std::move(reply) : from_json<Reply>(shown);
}

JobResult Executor::perform(const JobRequest& request, std::stop_token stop) {
  context_ = request.context;
  stop_ = std::move(stop);
  workspace::check_stop(stop_);
  refs_ = request.refs;
  if (refs_) context_.grants = workspace_->grants_in_cluster(context_);
  to_keep_.clear();
  workspace_->enter(context_);
  const auto reply_to = [this]<class Kind>(const Kind& job) -> JobReply {
    ReplyOf<Kind> reply{};
    const auto work = [&] { reply = run(job); };
    // A command or a call must not be done twice, so those jobs repeat only their other steps.
    std::same_as<Kind, CommandJob> || std::same_as<Kind, ToolJob> ? work() : with_mending(work);
    return std::same_as<Kind, ReadyJob> ? reply : masked(std::move(reply));
  };
  return {std::visit(reply_to, request.job), to_keep_};
}

void Executor::with_mending(const std::function<void()>& work) {
  const auto first = try_result(work);
  if (first.ok()) return;
  const ErrorKind code = first.error().kind();
  if (stop_.stop_requested() || (code != ErrorKind::internal && code != ErrorKind::not_found))
    throw first.error();
  const auto rebuilt = try_result([&] { return workspace_->rebuild_mirror(context_, stop_); });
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
    context_.mirror = mirror_of(survey);
  } else if (context_.inputs.change) {
    const std::string base = context_.inputs.change->patch ? context_.inputs.base.value_or("HEAD") : "HEAD";
    survey = survey_change(checkout(), mirror(), context_.inputs,
                           workspace_->confidential(context_, checkout().resolve(base)), stop_);
  } else {
    const std::string base = checkout().resolve(context_.inputs.base.value_or("HEAD"));
    const workspace::Start start = import_start(checkout(), mirror(), context_.inputs.base, stop_,
                                                workspace_->confidential(context_, base));
    survey = {.base = start.base, .base_branch = start.branch, .origin = start.commit, .start = start.commit};
    if (context_.inputs.node) survey.mirror = mirror().name();
  }
  survey.root = checkout().root();
  survey.subfolder = checkout().subfolder();
  survey.remote_url = checkout().remote_url();
  keep(context_.run_id + "/start", survey.start);
  return survey;
}

MissionTies Executor::run(const FindTiesJob& /*job*/) { return workspace_->ties(context_, stop_); }

std::vector<Unavailable> Executor::run(const PreflightJob& job) {
  const workspace::SandboxFactory& sandboxes = workspace_->sandboxes(context_, stop_);
  std::vector<Unavailable> unavailable;
  for (const NamedStrategy& strategy : job.strategies) {
    if (!strategy.is_command()) continue;
    const std::string program = program_of(strategy);
    const auto found = try_result([&] {
      workspace::Worktree worktree(mirror(), context_.origin, stop_);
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
  Measured measured{job.commit == context_.origin ? workspace_->origin_baseline(context_, stop_)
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
  return mirror().changes(context_.origin, job.commit);
}

std::string Executor::run(const ReplayJob& job) {
  const workspace::Merged merged = mirror().replay(context_.origin, job.commit, job.onto, job.message);
  if (!merged.conflicts.empty()) {
    fail(ErrorKind::lifecycle_conflict, "the change rests on uncommitted work in {}",
         one_line(merged.conflicts.front()));
  }
  keep(context_.run_id + "/published", merged.commit);
  return merged.commit;
}

bool Executor::run(const PushJob& job) {
  push_branch(checkout(), mirror(), job.commit, job.branch, stop_);
  return true;
}

std::string Executor::end_of(const KeptChange& change) {
  if (!change.to.empty()) return change.to;
  const auto commit = kept(change.ref);
  if (!commit) fail(ErrorKind::not_found, "no work is kept under {}", change.ref);
  return *commit;
}

std::string Executor::run(const DiffJob& job) { return to_base64(mirror().diff(job.from, end_of(job))); }

workspace::Applied Executor::run(const ApplyJob& job) {
  return apply_change(checkout(), mirror(), job.from, end_of(job), stop_);
}

void Executor::open_worktree(const Grants& grants, const std::string& commit) {
  close_worktree();
  workspace_->learn_credentials(context_, grants);
  with_mending([&] {
    validator();  // runs `setup`, which sandboxes build on
    worktree_.emplace(mirror(), commit, stop_);
  });
  sandbox_ = workspace_->sandboxes(context_, stop_).open(*worktree_, workspace::SandboxMode::attempt, grants);
}

void Executor::close_worktree() {
  sandbox_.reset();
  worktree_.reset();
}

std::string Executor::snapshot(const std::string& label) {
  // A stop must not prevent this: it is what saves a cancelled attempt's work.
  return worktree_->snapshot(
      label, {},
      workspace_->credential_test(context_, context_.base.empty() ? context_.origin : context_.base));
}

std::optional<std::string> Executor::keep_work(const Assignment& assignment, const std::string& label) {
  with_mending([&] { keep(assignment.ref, snapshot(label)); });
  const std::vector<std::string>& refusals = worktree_->refusals();
  if (refusals.empty()) return std::nullopt;
  return fmt::format("{}", fmt::join(refusals | std::views::take(kMaxNamedFiles), "; "));
}

AttemptExecuted Executor::run(const CollectJob& job) {
  close_worktree();
  const auto& [base, ref, grants] = job.assignment;
  const std::string work = kept(ref).value_or(base);
  const Descriptor writing = mirror().writing();
  // A repository that has filters is worked on only at its home.
  AttemptExecuted executed{.tree = context_.away ? mirror().tree_of(work)
                                                 : apply_clean_filters(checkout(), mirror(), base, work)};
  if (executed.tree == mirror().tree_of(base)) return executed;
  executed.commit = mirror().commit(executed.tree, base, job.message);
  keep(ref, executed.commit);
  for (const workspace::FileChange& change : mirror().changes(base, executed.commit)) {
    if (executed.files.size() < kMaxNamedFiles) executed.files.push_back(change.path);
  }
  return executed;
}

AttemptExecuted Executor::run(const SearchJob& job) {
  const std::string& base = job.assignment.base;
  open_worktree(job.assignment.grants, base);
  workspace::SearchOptions options = validator().search_options(*sandbox_, base, job.targets, stop_);
  options.refused = {job.refused.begin(), job.refused.end()};
  options.budget = std::min(options.budget, Millis(job.limit_ms));
  const workspace::SearchOutcome outcome = run_search(
      job.kind, mirror(), *sandbox_, validator().search_problem(base, job.targets, stop_), options, stop_);
  // The tests that a search runs may leave files of their own, which are no part of its edit.
  const std::string touched = snapshot("Search");
  const auto was_edited = [&](const std::string& path) { return outcome.files.contains(path); };
  keep(job.assignment.ref, mirror().graft(base, touched, was_edited));

  AttemptExecuted executed =
      run(CollectJob{job.assignment, fmt::format("{}\n\nFound by the {} search: {}", job.message,
                                                 name_of(job.kind), outcome.summary)});
  executed.summary = fmt::format("{} ({} tried)", outcome.summary, outcome.trials);
  if (outcome.found) executed.candidate = outcome.candidate;
  return executed;
}

AttemptExecuted Executor::run(const CommandJob& job) {
  // Whether there is a login file to grant depends on this node's disk, and not the leader's.
  open_worktree(grants_of(job.strategy), job.assignment.base);
  const workspace::Command command{.script = script_of(job.strategy),
                                   .folder = subfolder(),
                                   .env = {{"HELIX_PROMPT", job.prompt},
                                           {"HELIX_BUDGET_USD", fmt::format("{:.4f}", job.budget_usd)},
                                           {"HELIX_COST_FILE", sandbox_->reports_path() / kCostFile}},
                                   .limits = {.timeout = Millis(job.limit_ms)}};
  const workspace::ProcessResult result = sandbox_->run(command, stop_);
  const auto refusal = keep_work(job.assignment, "Command");
  const auto report =
      try_result([&] { return sandbox_->reports().read(std::string(kCostFile)).value_or(""); });

  AttemptExecuted executed;
  with_mending([&] { executed = run(CollectJob(job)); });
  executed.refusal = refusal;
  executed.summary = outcome_text(result);
  std::optional<double> reported;
  if (report.ok()) reported = reported_cost(job.strategy, report.value());
  // A preset that fails with nothing spent has no login, or no way to its model.
  const bool never_began = job.strategy.preset ? result.ending == workspace::Ending::exited && !result.ok() &&
                                                     reported.value_or(0) == 0
                                               : std::ranges::count(kNotStarted, result.exit_code) > 0;
  if (never_began && executed.commit.empty())
    executed.fault = one_line(executed.summary, kMaxCommandSummaryBytes);
  executed.cost_usd = reported.value_or(executed.fault ? 0 : expected_cost(job.strategy).value_or(0));
  return executed;
}

ToolReply Executor::run(const ToolJob& job) {
  const Assignment& assignment = job.assignment;
  if (!sandbox_) {
    const std::string work = kept(assignment.ref).value_or(assignment.base);
    for (const workspace::CommitInfo& commit : mirror().history(work, kMaxUndoneCalls)) {
      if (commit.id == assignment.base) break;
      before_call_[commit.subject] = commit.parent;
    }
    open_worktree(assignment.grants, work);
  }
  if (const auto repeated = before_call_.find(job.call_id); repeated != before_call_.end()) {
    open_worktree(assignment.grants, repeated->second);
    before_call_.clear();
  }
  const workspace::ToolOutput output = call_tool(*sandbox_, job.tool, job.args, stop_);
  const auto refusal = job.writes ? keep_work(assignment, job.call_id) : std::nullopt;
  if (!refusal) return {output.text, output.is_error};
  return {fmt::format("{}\n\nThis cannot be committed, so it was undone: {}.", output.text, *refusal), true};
}

}  // namespace helix::actors
