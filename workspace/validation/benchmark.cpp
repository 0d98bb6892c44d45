#include "workspace/validation/checks.hpp"

#include <charconv>
#include <cmath>

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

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
