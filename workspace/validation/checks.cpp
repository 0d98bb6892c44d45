#include "workspace/validation/checks.hpp"

#include <charconv>
#include <cmath>

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::size_t kMaxCheckOutputBytes = std::size_t{4} << 20;

/// `a.py:3:`, `a.ts(3,1)`, ESLint's `3:1  error` under a file's name, or a formatter's bare file name.
bool is_complaint(std::string_view line) {
  if (contains_any(line, {": note:", "Compiling ", "Checking "})) return false;
  return matches_any(line, {"*.[a-z]*:[0-9]*", "*.[a-z]*([0-9]*,*", "[0-9]*:[0-9]* *",
                            "*[Ww]ould reformat*.*", "\\[warn\\] *"}) ||
         (!contains(line, " ") && glob_match("*?.[a-z]*", line));
}

constexpr int kBenchmarkRuns = 3;
constexpr double kSlowerFactor = 1.25;
constexpr double kTimingNoiseSeconds = 0.1;

struct Samples {
  std::vector<double> values;  ///< in order of size; empty if a run failed
  bool is_timed = false;
  std::string output;

  double median() const { return values[values.size() / 2]; }
};

Samples sample_benchmark(Site& site, const Snapshot& snapshot) {
  Samples samples;
  // The first run builds and warms up, and is not counted.
  for (int round = 0; round <= kBenchmarkRuns; ++round) {
    const ProcessResult run = site.shell(snapshot, site.project().folder, site.project().settings.benchmark,
                                         {kDefaultSuiteTimeout});
    if (!run.ok()) return {.output = readable(run.output, kMaxEvidenceBytes)};
    const std::string_view output = trim(run.output);
    const std::string_view last = trim(output.substr(output.rfind('\n') + 1));
    double value = 0;
    samples.is_timed = last.empty() || std::from_chars(last.begin(), last.end(), value).ptr != last.end() ||
                       !std::isfinite(value);
    if (round > 0)
      samples.values.push_back(samples.is_timed ? std::chrono::duration<double>(run.elapsed).count() : value);
  }
  std::ranges::sort(samples.values);
  return samples;
}

}  // namespace

TestResult CheckRun::as_test() const { return {command, passed ? Outcome::passed : Outcome::failed, output}; }

CheckRun run_check(Site& site, const Snapshot& snapshot, const std::string& command) {
  // Without a sandbox, the worktree's path differs from one run to the next.
  const ProcessResult result = site.shell(snapshot, site.project().folder, "pwd\n" + command,
                                          {kDefaultSuiteTimeout, kMaxCheckOutputBytes});
  const std::string output = replace_all(readable(after(result.output, "\n"), kMaxCheckOutputBytes),
                                         std::string(before(result.output, "\n")) + '/', "");
  CheckRun run{command, result.ok(), clip_middle(output, kMaxMessageBytes)};
  if (run.passed) return run;
  for (const std::string_view line : split(output, '\n')) {
    if (is_complaint(trim(line))) run.complaints.emplace_back(trim(line));
  }
  return run;
}

std::optional<std::string> new_complaints(const CheckRun& before, const CheckRun& after) {
  if (after.passed) return {};
  if (before.passed) return after.output;
  const auto gist = [](const std::string& line) { return replace_all(without_numbers(line), " ", ""); };
  std::map<std::string, int> known;
  for (const std::string& line : before.complaints) ++known[gist(line)];
  std::string added;
  for (const std::string& line : after.complaints) {
    if (--known[gist(line)] < 0) added += line + '\n';
  }
  if (added.empty()) return {};
  return clip(added, kMaxEvidenceBytes);
}

BenchmarkComparison compare_benchmark(Site& site, const Snapshot& before, const Snapshot& after) {
  const Samples later = sample_benchmark(site, after);
  const Samples earlier = sample_benchmark(site, before);
  if (earlier.values.empty()) return {.fails_before = true, .output = earlier.output};
  if (later.values.empty()) return {.output = later.output};
  if (later.is_timed != earlier.is_timed) return {.output = "Only one side ends by printing a number."};
  const double allowed = earlier.values.back() * kSlowerFactor + (earlier.is_timed ? kTimingNoiseSeconds : 0);
  return {.result = BenchmarkResult{earlier.median(), later.median(), earlier.is_timed ? "s" : ""},
          .is_slower = later.values.front() > allowed};
}

}  // namespace helix::workspace::validation
