#include "workspace/validation/suite_run.hpp"

#include "protocol/base/ids.hpp"
#include "workspace/validation/runners/runner.hpp"

namespace helix::workspace::validation {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxSuiteOutputBytes = std::size_t{8} << 20;
constexpr std::size_t kMaxReportBytes = std::size_t{128} << 20;
constexpr Millis kDefaultTestCpu = 1min;
constexpr int kSlowdownAllowed = 5;

/// The reports that fit the bound. The tests of one that does not are missing, which refuses a change.
std::vector<std::string> take_reports(const Folder& reports, const std::string& run) {
  std::vector<std::string> files;
  std::size_t room = kMaxReportBytes;
  try_result([&] {
    for (const std::string& path : reports.list(run)) {
      room -= files.emplace_back(reports.read(path, room).value_or("")).size();
    }
  });
  reports.remove(run);
  return files;
}

/// How the command ended, unless failing tests explain that. With no tests to tell of, it is the test.
std::optional<TestResult> result_of_command(const Suite& suite, const SuiteRun& run, const Tests& tests) {
  const bool is_plain = suite.runner == command_runner().name();
  const bool succeeded = !run.timed_out && run.exit_code == 0;
  TestResult result{.name = one_line(suite.command), .is_suite = !is_plain || !tests.empty()};
  if (succeeded) {
    if (tests.empty() && !is_plain) return {};
    result.outcome = Outcome::passed;
    return result;
  }
  if (std::ranges::any_of(tests, &TestResult::is_failure)) return {};
  result.outcome = !tests.empty() ? Outcome::errored : is_plain ? Outcome::failed : Outcome::unloadable;
  result.message = run.timed_out ? fmt::format("It was stopped after {} s.\n", run.elapsed_ms / 1000)
                                 : fmt::format("It exited with status {}.\n", run.exit_code);
  result.message += run.output;
  return result;
}

Tests run_suite(Sandbox& sandbox, const RunPlan& plan, std::size_t index, Tests only, SuiteRun& run,
                const std::stop_token& stop) {
  const Suite& suite = plan.suites[index];
  const TestRunner& runner = runner_named(suite.runner);
  const std::string folder = path_in(plan.project, suite.dir);
  const std::string id = new_id("run");
  if (std::ranges::any_of(only, [](const TestResult& test) { return test.selector.empty(); })) only.clear();

  Launch launch{.suite = suite,
                .script = suite.command,
                .env = sandbox.env(),
                .folder = path_in(sandbox.root().string(), folder),
                .inputs_folder = sandbox.inputs_path() / id,
                .reports_folder = sandbox.reports_path() / id,
                .only = std::move(only),
                .canary = plan.canary,
                .timeout = plan.limits[index].suite,
                .test_cpu_limit = plan.limits[index].test_cpu};
  launch.env["HELIX_BUILD"] = sandbox.reports_path() / fmt::format("build-{}", index);
  runner.prepare(launch);
  for (const auto& [name, text] : launch.inputs) sandbox.inputs().write(path_in(id, name), text, 0755);
  sandbox.reports().make_folder(id);

  ProcessResult process =
      sandbox.run({launch.script, folder, launch.env, {launch.timeout, kMaxSuiteOutputBytes}}, stop);
  check_stop(stop);
  sandbox.inputs().remove(id);
  const Reports reports{take_reports(sandbox.reports(), id), std::move(process.output), launch.folder,
                        process.ending == Ending::timed_out};
  run = {!reports.files.empty(), reports.timed_out, process.exit_code, process.elapsed.count(),
         readable(runner.as_text(reports.output), kMaxEvidenceBytes)};
  run.overrun = process.overrun;

  Tests tests = runner.read(reports);
  if (auto result = result_of_command(suite, run, tests)) tests.push_back(std::move(*result));
  for (TestResult& test : tests) {
    test.suite = index;
    if (!test.passed()) test.overrun = run.overrun;
    test.name = valid_utf8(suite.name.empty() ? test.name : suite.name + ": " + test.name);
    test.message = readable(test.message, kMaxMessageBytes);
    if (!test.file.empty()) test.file = below(sandbox.root().string(), path_in(launch.folder, test.file));
  }
  return tests;
}

}  // namespace

TimeLimit first_limit(const Suite& suite) {
  return {parse_duration(suite.timeout).value_or(kDefaultSuiteTimeout),
          parse_duration(suite.test_cpu).value_or(kDefaultTestCpu)};
}

std::vector<TimeLimit> derived_limits(const std::vector<Suite>& suites, const Results& base) {
  std::vector<TimeLimit> limits;
  for (const Suite& suite : suites) {
    const std::size_t index = limits.size();
    // The time of a run that broke off says little about one that does not.
    const bool broke_off = std::ranges::any_of(base.tests, [&](const auto& entry) {
      const TestResult& test = entry.second;
      return test.suite == index &&
             (test.outcome == Outcome::unloadable || test.outcome == Outcome::not_run ||
              (test.is_failure() && suite.runner == command_runner().name()));
    });
    const Millis expected =
        Millis(base.suites[index].elapsed_ms) * kSlowdownAllowed + (broke_off ? 10min : 0min);
    const TimeLimit most = first_limit(suite);
    limits.push_back(
        {std::min<Millis>(most.suite, expected + 1min), std::min<Millis>(most.test_cpu, expected + 5s)});
  }
  return limits;
}

Results run_suites(Sandbox& sandbox, const RunPlan& plan, const Tests& only, const std::stop_token& stop) {
  Results results;
  results.suites.resize(plan.suites.size());
  for (std::size_t index = 0; index < plan.suites.size(); ++index) {
    Tests own;
    std::ranges::copy_if(only, std::back_inserter(own),
                         [&](const TestResult& test) { return test.suite == index; });
    if (own.empty() && !only.empty()) continue;
    std::map<std::string, int> namesakes;
    for (TestResult& test : run_suite(sandbox, plan, index, std::move(own), results.suites[index], stop)) {
      if (const int count = ++namesakes[test.name]; count > 1) test.name += fmt::format("({})", count);
      const std::string name = test.name;
      results.tests[name] = std::move(test);
    }
  }
  return results;
}

std::string readable(std::string_view output, std::size_t max_bytes) {
  const std::string clipped = clip_middle(output, max_bytes);
  std::string text;
  for (std::size_t at = 0; at < clipped.size(); ++at) {
    if (clipped.compare(at, 2, "\x1b[") == 0) {
      at = std::min(clipped.find_first_not_of("0123456789;", at + 2), clipped.size());
    } else {
      text += clipped[at];
    }
  }
  return valid_utf8(trim(text));
}

}  // namespace helix::workspace::validation
