#include "workspace/validation/reference.hpp"

#include "protocol/base/crypto.hpp"
#include "workspace/validation/discovery.hpp"
#include "workspace/validation/runners/runner.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::size_t kMaxCachedBaselines = 32;

/// Whether a line says that the machine lacks something, rather than that the code is wrong.
bool blames_environment(std::string_view line, const CommitTree& tree) {
  if (contains(line, "No module named")) {
    const std::string_view name = trim(after(line, "No module named"));
    const std::string package(before(name.substr(name.starts_with('\'')), "."));
    // `'package.module'` is yet to be written if the repository has the package.
    return std::ranges::none_of(
        tree.paths(), [&](const std::string& path) { return contains('/' + path, '/' + package + '/'); });
  }
  if (contains_any(line, {"Cannot find module", "Cannot find package"}))
    return !contains_any(line, {"'.", "'/"});
  return contains_any(
      line, {"command not found", ": not found", "no matching package", "offline mode", "--offline",
             "module lookup disabled", "missing go.sum", "requires go >=", "toolchain not available",
             "Could not resolve", "could not be resolved", "Could NOT find", "ENOENT", "ENOTCACHED",
             "FileNotFoundError", "Connection refused", "ECONNREFUSED", "rustup could not choose"});
}

/// Why a suite, going by a run of it alone, cannot run on this machine; empty if it can.
std::string obstacle(const Suite& suite, const Results& results, const CommitTree& tree) {
  const SuiteRun& run = results.suites.front();
  if (!run.overrun.empty()) return run.overrun;
  const Tests own = results.where([](const TestResult& test) { return test.outcome != Outcome::empty; });
  const bool is_plain = own.size() == 1 && suite.runner == command_runner().name();
  const bool some_ran = std::ranges::any_of(own, [&](const TestResult& test) {
    return test.passed() || (test.outcome == Outcome::failed && !is_plain);
  });
  if (some_ran || own.empty()) return "";
  if (run.timed_out && own.size() == 1 && (is_plain || own.front().is_suite)) {
    return fmt::format("it gave no result in {} s", run.elapsed_ms / 1000);
  }
  for (const TestResult& test : own) {
    for (const std::string_view line : split(test.message, '\n')) {
      // A plain command's own tests may well fail for want of a file or a connection.
      const bool is_ambiguous =
          is_plain && contains_any(line, {"ENOENT", "FileNotFoundError", "refused", "REFUSED"});
      if (!is_ambiguous && blames_environment(line, tree))
        return one_line(trim(line.substr(line.starts_with("E ") ? 1 : 0)));
    }
  }
  const bool never_started = run.exit_code == 126 || run.exit_code == 127;
  return never_started ? one_line(std::string_view(run.output).substr(run.output.rfind('\n') + 1)) : "";
}

class Survey {
 public:
  Survey(const Project& project, const std::string& commit, const std::stop_token& stop)
      : project_(project), site_(project, stop), tree_(project.mirror, commit), base_{commit} {}

  Reference take() {
    const Time start = now();
    summary().suites = find_suites(site_, tree_);
    run_suites_once();
    if (drop_unrunnable_suites()) {
      find_flaky_tests();
      for (const std::string& command : project_.settings.checks) {
        if (!reference_.checks.emplace_back(run_check(site_, base_, command)).passed)
          summary().failing_checks.push_back(command);
      }
      summarise();
    }
    summary().elapsed_ms = (now() - start).count();
    return std::move(reference_);
  }

 private:
  Baseline& summary() { return reference_.summary; }
  bool is_configured() const { return !project_.settings.test.empty() || !project_.settings.suites.empty(); }

  Results run_alone(const Suite& suite) {
    site_.use({suite}, {first_limit(suite)});
    return site_.run(base_);
  }

  void run_suites_once() {
    for (Suite& suite : summary().suites) {
      Results results = run_alone(suite);
      if (missed_its_runner(suite, results.suites.front())) {
        suite.runner = command_runner().name();
        results = run_alone(suite);
      }
      runs_.push_back(std::move(results));
    }
  }

  /// A command may only seem to start a runner, or start it where the runner cannot be reached, as in a
  /// container.
  static bool missed_its_runner(const Suite& suite, const SuiteRun& run) {
    if (run.runner_started || run.timed_out || is_any(suite.runner, {"command", "tap", "junit"}))
      return false;
    // These leave no report if the code does not compile.
    return run.exit_code == 0 ? !is_any(suite.runner, {"maven", "gradle"})
                              : !is_any(suite.runner, {"ctest", "maven", "gradle"});
  }

  /// A suite that nobody asked for is only named. False if the mission cannot go on.
  bool drop_unrunnable_suites() {
    std::vector<Suite> kept;
    Results& all = reference_.results;
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      const Suite& suite = summary().suites[index];
      Results& results = runs_[index];
      if (const std::string why = obstacle(suite, results, tree_); !why.empty()) {
        const std::string label =
            one_line(suite.dir.empty() ? suite.command : suite.dir + ": " + suite.command);
        summary().could_not_run.add(label);
        summary().reason = fmt::format("`{}` cannot run: {}", label, why);
        summary().left_out.push_back(summary().reason);
        summary().output = evidence(results.where(&TestResult::is_failure));
        continue;
      }
      for (auto& [name, test] : results.tests) {
        test.suite = kept.size();
        all.tests[name] = std::move(test);
      }
      all.suites.push_back(results.suites.front());
      std::ranges::copy(results.rewritten, std::back_inserter(all.rewritten));
      kept.push_back(suite);
    }
    if (kept.size() < runs_.size() && (all.tests.empty() || is_configured())) {
      summary().state = BaselineState::cannot_run;
      return false;
    }
    summary().suites = std::move(kept);
    return true;
  }

  void find_flaky_tests() {
    const Results& results = reference_.results;
    site_.use(summary().suites, derived_limits(summary().suites, results));
    const Tests failed =
        results.where([](const TestResult& test) { return test.outcome == Outcome::failed; });
    std::set<std::string> steady;
    for (const TestResult& test : site_.steady(base_, failed, false)) steady.insert(test.name);
    for (const TestResult& test : failed) {
      if (!steady.contains(test.name)) reference_.flaky.push_back(test.name);
    }
  }

  void summarise() {
    Baseline& out = summary();
    for (const auto& [name, test] : reference_.results.tests) {
      if (reference_.is_flaky(name)) {
        out.flaky.add(name);
      } else if (test.passed()) {
        out.passed += !test.is_suite;
      } else if (test.outcome == Outcome::failed) {
        out.failing.add(name);
      } else if (test.outcome == Outcome::skipped) {
        ++out.skipped;
      } else if (test.outcome != Outcome::empty) {
        out.could_not_run.add(name);
      }
    }
    out.output = evidence(reference_.failures());
    out.reason = fmt::format("{} passed, {} failed", out.passed, out.failing.count);
    for (const auto& [count, label] : {std::pair(out.skipped, "skipped"),
                                       {out.flaky.count, "flaky"},
                                       {out.could_not_run.count, "could not run"}}) {
      if (count > 0) out.reason += fmt::format(", {} {}", count, label);
    }
    const bool has_tests =
        !reference_.results
             .where([](const TestResult& test) {
               return test.is_failure() || (!test.is_suite && test.outcome != Outcome::empty);
             })
             .empty();
    out.state = has_tests ? BaselineState::ready : BaselineState::no_tests;
    if (!has_tests) out.reason = "no tests were found";
  }

  const Project& project_;
  Site site_;
  CommitTree tree_;
  Snapshot base_;
  std::vector<Results> runs_;
  Reference reference_;
};

void keep_newest(const fs::path& folder) {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(folder))
    files.emplace_back(entry.last_write_time(gone), entry.path());
  std::ranges::sort(files, std::greater());
  for (std::size_t at = kMaxCachedBaselines; at < files.size(); ++at) fs::remove(files[at].second, gone);
}

}  // namespace

Tests Reference::failures() const {
  Tests failed = results.where(
      [&](const TestResult& test) { return test.outcome == Outcome::failed && !is_flaky(test.name); });
  if (!failed.empty()) return failed;
  return results.where([&](const TestResult& test) { return test.is_failure() && !is_flaky(test.name); });
}

Reference reference_of(const Project& project, const std::string& commit, const std::stop_token& stop) {
  const RepoSettings& settings = project.settings;
  const Json key =
      json_object("version", HELIX_VERSION, "runners", all_runners().size(), "tree",
                  project.mirror.tree_of(commit), "folder", project.folder, "test", settings.test, "suites",
                  settings.suites, "checks", settings.checks, "environment", project.sandboxes.fingerprint());
  const fs::path path = project.mirror.path() / "baselines" / (to_hex(sha256(key.text())) + ".json");
  auto cached = try_result([&] { return from_json<Reference>(JsonDoc::parse(read_file(path))); });
  Reference reference = cached.ok() ? std::move(cached.value()) : Survey(project, commit, stop).take();
  reference.summary.commit = commit;
  reference.summary.cached = cached.ok();
  // What keeps tests from running, such as a service that is down, may be mended without a trace.
  if (!cached.ok() && reference.summary.state != BaselineState::cannot_run) {
    const Descriptor writing = project.mirror.writing();
    fs::create_directories(path.parent_path());
    write_file_durably(path, to_json(reference).text());
    keep_newest(path.parent_path());
  }
  return reference;
}

}  // namespace helix::workspace::validation
