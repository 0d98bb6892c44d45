#include "workspace/validation/validator.hpp"

#include <mutex>

#include "workspace/validation/discovery.hpp"
#include "workspace/validation/evidence.hpp"
#include "workspace/validation/gathering.hpp"
#include "workspace/validation/goal.hpp"
#include "workspace/validation/reference.hpp"
#include "workspace/validation/review.hpp"
#include "workspace/validation/strings.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::workspace {

using validation::Reference;

struct Validator::State {
  explicit State(validation::Project given) : project(std::move(given)) {}

  /// One thread at a time measures, so that no baseline runs twice, or before `setup` has ended.
  std::shared_ptr<const Reference> reference(const std::string& commit, const std::stop_token& stop) {
    std::unique_lock lock(mutex, std::defer_lock);
    while (!lock.try_lock_for(Millis(50))) check_stop(stop);
    if (last && last->summary.commit == commit) return last;
    auto failure = set_up(commit, stop);
    return last = std::make_shared<const Reference>(failure ? Reference{*failure}
                                                            : reference_of(project, commit, stop));
  }

  std::shared_ptr<const Reference> runnable_reference(const std::string& commit,
                                                      const std::stop_token& stop) {
    auto found = reference(commit, stop);
    if (found->summary.state == BaselineState::cannot_run)
      fail(ErrorKind::internal, "{}", found->summary.reason);
    return found;
  }

  std::optional<Baseline> set_up(const std::string& commit, const std::stop_token& stop) {
    if (is_set_up || project.settings.setup.empty()) return {};
    Worktree worktree(project.mirror, commit, stop);
    const ProcessResult result = project.sandboxes.setup(worktree,
                                                         {.script = project.settings.setup,
                                                          .folder = project.folder,
                                                          .limits = {validation::kDefaultSuiteTimeout}},
                                                         stop);
    check_stop(stop);
    is_set_up = result.ok();
    if (is_set_up) return {};
    const std::string output = validation::readable(result.output, kMaxEvidenceBytes);
    return Baseline{
        .commit = commit,
        .state = BaselineState::cannot_run,
        .reason = fmt::format("the setup command `{}` failed: {}", one_line(project.settings.setup),
                              one_line(output.substr(output.rfind('\n') + 1))),
        .output = output};
  }

  const validation::Project project;
  std::timed_mutex mutex;
  bool is_set_up = false;
  std::shared_ptr<const Reference> last;
};

Validator::Validator(Mirror mirror, SandboxFactory& sandboxes, std::string project, RepoSettings settings) {
  validation::check_settings(settings);
  settings.protect = validation::expand_braces(std::move(settings.protect));
  state_ = std::make_unique<State>(
      validation::Project{std::move(mirror), sandboxes, std::move(project), std::move(settings)});
}

Validator::~Validator() = default;

Baseline Validator::baseline(const std::string& commit, const std::stop_token& stop) {
  return state_->reference(commit, stop)->summary;
}

Targets Validator::targets(const std::string& base, const TargetRequest& request,
                           const std::stop_token& stop) {
  const auto reference = state_->runnable_reference(base, stop);
  validation::Site site(state_->project, stop);
  return choose_targets(site, *reference, request);
}

Validation Validator::validate(const std::string& base, const std::string& candidate, const Targets& targets,
                               const Inquiry& inquiry, const std::stop_token& stop) {
  const Time start = now();
  Validation validation = decide(gather_evidence(state_->project, *state_->runnable_reference(base, stop),
                                                 targets, candidate, inquiry, stop));
  validation.elapsed_ms = (now() - start).count();
  return validation;
}

SearchProblem Validator::search_problem(const std::string& base, const Targets& targets,
                                        const std::stop_token& stop) {
  const auto reference = state_->runnable_reference(base, stop);
  const validation::Project& project = state_->project;
  const validation::Tests failing = validation::Goal(*reference, targets).selection();
  SearchProblem problem{.commit = base, .output = evidence(failing), .folder = project.folder};
  problem.is_protected = [project](const std::string& path) {
    const std::string_view inner = validation::below(project.folder, path);
    return is_protected(project, path) || validation::is_test_path(inner.empty() ? path : inner) ||
           validation::is_runner_config(path);
  };
  for (const validation::TestResult& test : failing) {
    const Suite& suite = reference->summary.suites[test.suite];
    const bool is_addressable = suite.runner == "pytest" && !test.is_suite;
    problem.failing_tests.push_back(is_addressable ? test.selector : test.name);
    problem.folder = validation::path_in(project.folder, suite.dir);
    const bool takes_names = validation::matches_any(suite.command, {"*pytest", "*pytest -q"}) &&
                             !validation::contains_any(suite.command, {"&", ";", "|"});
    if (is_addressable && takes_names && test.suite == failing.front().suite) {
      problem.pytest = suite.command;
    } else {
      problem.pytest.clear();
    }
  }
  return problem;
}

SearchOptions Validator::search_options(Sandbox& sandbox, const std::string& base, const Targets& targets,
                                        const std::stop_token& stop) {
  const auto reference = state_->runnable_reference(base, stop);
  const auto goal = std::make_shared<const validation::Goal>(*reference, targets);
  const std::vector<Suite>& suites = reference->summary.suites;
  const validation::RunPlan plan{state_->project.folder, suites, derived_limits(suites, reference->results)};
  SearchOptions options;
  options.targets_pass = [&sandbox, reference, goal, plan, checks = targets.checks, stop](Millis timeout) {
    validation::RunPlan quick = plan;
    std::ranges::fill(quick.limits, validation::TimeLimit{timeout, timeout});
    if (goal->has_tests() && !goal->missed(run_suites(sandbox, quick, goal->selection(), stop)).empty())
      return false;
    return std::ranges::all_of(checks, [&](const std::string& command) {
      return sandbox.run({.script = command, .folder = plan.project, .limits = {timeout}}, stop).ok();
    });
  };
  options.accept = [&sandbox, reference, plan, stop] {
    const validation::Tests worse = worse_than_base(*reference, run_suites(sandbox, plan, {}, stop));
    if (worse.empty()) return true;
    const validation::Results again = run_suites(sandbox, plan, worse, stop);
    return std::ranges::all_of(worse,
                               [&](const validation::TestResult& test) { return again.passed(test.name); });
  };
  return options;
}

}  // namespace helix::workspace
