#include "workspace/validation/runners/runner.hpp"

namespace helix::workspace::validation {

std::vector<std::string> Place::find(Words name_patterns) const {
  std::vector<std::string> found;
  for (const std::string& path : tree.under(folder)) {
    if (matches_any(file_name(path), name_patterns)) found.emplace_back(below(folder, path));
  }
  return found;
}

std::vector<std::string> Launch::selectors() const {
  std::set<std::string> distinct;
  for (const TestResult& test : only) distinct.insert(test.selector);
  return {distinct.begin(), distinct.end()};
}

void Launch::prepend(const std::string& variable, const std::string& value, char separator) {
  std::string& list = env[variable];
  list = list.empty() ? value : value + separator + list;
}

void Launch::intercept(const std::string& program, std::string_view body) {
  const std::string bin = inputs_folder + "/bin";
  inputs["bin/" + program] =
      fmt::format("#!/usr/bin/env bash\nreports={} intercepted=$PATH\nPATH=${{PATH//{}/}}\n{}",
                  shell_quote(reports_folder), shell_quote(bin + ':'), body);
  prepend("PATH", bin, ':');
}

const std::vector<const TestRunner*>& all_runners() {
  static const std::vector<const TestRunner*> runners{
      &pytest_runner(), &unittest_runner(), &python_runner(), &jest_runner(),  &vitest_runner(),
      &mocha_runner(),  &node_runner(),     &go_runner(),     &cargo_runner(), &ctest_runner(),
      &maven_runner(),  &gradle_runner(),   &junit_runner(),  &tap_runner(),   &command_runner()};
  return runners;
}

const TestRunner& runner_named(std::string_view name) {
  std::vector<std::string> known;
  for (const TestRunner* runner : all_runners()) {
    if (runner->name() == name) return *runner;
    known.emplace_back(runner->name());
  }
  fail(ErrorKind::invalid_params, "there is no test runner '{}'; choose from {}", one_line(name),
       join(known, ", "));
}

void mark_interrupted(TestResult& test, const Reports& reports) {
  test.outcome = reports.timed_out ? Outcome::errored : Outcome::failed;
  test.message = (reports.timed_out ? "The test was still running when time ran out.\n"
                                    : "The process ended in the middle of this test.\n") +
                 (test.message.empty() ? reports.output : test.message);
}

Tests read_result_lines(const Reports& reports) {
  Tests tests;
  std::map<std::string, std::size_t> announced;
  std::set<std::size_t> running;
  for (const std::string& file : reports.files) {
    for (const std::string_view line : split(file, '\n')) {
      const JsonDoc entry = json_or_absent(line);
      const auto known = enum_names(Outcome{});
      const auto* const outcome = std::ranges::find(known, entry["outcome"].view());
      const bool started = entry["outcome"].view() == "started";
      if (outcome == known.end() && !started) continue;

      const auto [slot, is_new] = announced.try_emplace(entry["name"].string(), tests.size());
      const std::size_t at = slot->second;
      if (is_new) tests.push_back({.name = slot->first});
      TestResult& test = tests[at];
      test.file = entry["file"].string(test.file);
      test.selector = entry["selector"].string(test.selector);
      test.message = entry["message"].string();
      if (started) {
        running.insert(at);
        continue;
      }
      test.outcome = static_cast<Outcome>(outcome - known.begin());
      running.erase(at);
      if (test.outcome != Outcome::not_run) announced.erase(slot);
    }
  }
  for (const std::size_t at : running) mark_interrupted(tests[at], reports);
  return tests;
}

}  // namespace helix::workspace::validation
