/// The executor's jobs that change a worktree. Whatever they change goes under the attempt's ref before they
/// reply, so the worktree is never the only copy.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "actors/executor/executor.hpp"
#include "actors/mission/strategies/command_line.hpp"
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

}  // namespace

void Executor::open_worktree(const Grants& grants, const std::string& commit) {
  close_worktree();
  workshop_->learn_credentials(site_, grants);
  with_mending([&] {
    validator();  // runs `setup`, which sandboxes build on
    worktree_.emplace(mirror(), commit, stop_);
  });
  sandbox_ = workshop_->sandboxes(site_, stop_).open(*worktree_, workspace::SandboxMode::attempt, grants);
}

void Executor::close_worktree() {
  sandbox_.reset();
  worktree_.reset();
}

std::string Executor::snapshot(const std::string& label) {
  // A stop must not prevent this: it is what saves a cancelled attempt's work.
  return worktree_->snapshot(
      label, {}, workshop_->credential_test(site_, site_.base.empty() ? site_.origin : site_.base));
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
  AttemptExecuted executed{.tree = site_.away ? mirror().tree_of(work)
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
