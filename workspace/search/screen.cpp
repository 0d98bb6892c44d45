#include "workspace/search/screen.hpp"

#include "protocol/base/text.hpp"

namespace helix {
/// The text of screen.py.
extern const std::string_view kScreenPlugin;
}  // namespace helix

namespace helix::workspace {
namespace {

constexpr std::size_t kMaxScreenedTests = 8;
constexpr int kScreenBatchSeconds = 8;

std::vector<JsonDoc> run_plugin(Sandbox& sandbox, const SearchProblem& problem,
                                const std::vector<LineEdit>& edits, Millis timeout,
                                const std::stop_token& stop) {
  sandbox.inputs().write("screen/helix_screen.py", kScreenPlugin);
  sandbox.inputs().write("screen/job.json",
                         json_object("root", sandbox.root().string(), "trace", edits.empty(), "edits", edits,
                                     "max_tests", kMaxScreenedTests, "seconds", kScreenBatchSeconds)
                             .text());
  sandbox.reports().remove("screen.jsonl");
  std::string script =
      fmt::format("export PYTHONPATH=\"${{PYTHONPATH:+$PYTHONPATH:}}\"{}; {} -p helix_screen",
                  shell_quote((sandbox.inputs_path() / "screen").string()), problem.pytest);
  // Tests from all over the list have less in common than neighbours, so they narrow the fault down more.
  const std::size_t count = std::min(problem.failing_tests.size(), kMaxScreenedTests);
  for (std::size_t at = 0; at < count; ++at)
    script += ' ' + shell_quote(problem.failing_tests[at * problem.failing_tests.size() / count]);
  // The bytecode that this leaves speeds every later trial. The search removes that of a file it edits.
  const Env env{{"HELIX_SCREEN_JOB", sandbox.inputs_path() / "screen/job.json"},
                {"HELIX_SCREEN_REPORT", sandbox.reports_path() / "screen.jsonl"},
                {"PYTHONDONTWRITEBYTECODE", ""}};
  sandbox.run({script, problem.folder, env, {timeout}}, stop);

  const std::string report = sandbox.reports().read("screen.jsonl").value_or("");
  std::vector<JsonDoc> findings;
  for (const std::string_view line : split(report, '\n')) {
    const auto finding = try_result([line] { return JsonDoc::parse(line); });
    if (!finding.ok()) break;
    findings.push_back(finding.value());
  }
  return findings;
}

}  // namespace

Trace trace_tests(Sandbox& sandbox, const SearchProblem& problem, Millis timeout,
                  const std::stop_token& stop) {
  Trace trace;
  for (const JsonDoc& finding : run_plugin(sandbox, problem, {}, timeout, stop)) {
    (finding["stage"].view() == "import" ? trace.on_import : trace.tests.emplace_back()) =
        from_json<ExecutedLines>(finding["lines"]);
  }
  return trace;
}

std::vector<Screened> screen_edits(Sandbox& sandbox, const SearchProblem& problem,
                                   const std::vector<LineEdit>& edits, Millis timeout,
                                   const std::stop_token& stop) {
  std::vector<Screened> verdicts;
  for (const JsonDoc& finding : run_plugin(sandbox, problem, edits, timeout, stop)) {
    if (verdicts.size() < edits.size()) verdicts.push_back(from_json<Screened>(finding["verdict"]));
  }
  return verdicts;
}

}  // namespace helix::workspace
