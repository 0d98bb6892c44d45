#include "workspace/validation/reference.hpp"

namespace helix::workspace::validation {
namespace {

constexpr int kMaxCatchUpRuns = 5;

/// Runs on the base the tests that a crash there kept from running, and gives those that fail.
Tests already_failing(Site& site, const Snapshot& base, Tests unknown) {
  Tests failing;
  for (int round = 0; round < kMaxCatchUpRuns && !unknown.empty(); ++round) {
    const Results results = site.run(base, unknown);
    const auto learned = std::erase_if(unknown, [&](const TestResult& test) {
      const TestResult* own = results.find(test.name);
      if (own && own->is_failure()) failing.push_back(test);
      return own && own->outcome != Outcome::not_run;
    });
    if (learned == 0) break;
  }
  return failing;
}

}  // namespace

Tests worse_than_base(const Reference& base, const Results& results) {
  Tests worse;
  for (const auto& [name, test] : base.results.tests) {
    if (test.passed() && !results.passed(name) && (!test.is_suite || results.find(name))) {
      worse.push_back(results.fate_of(test));
    }
  }
  for (const auto& [name, test] : results.tests) {
    const TestResult* earlier = base.results.find(name);
    if (!test.is_failure() || (earlier && (earlier->passed() || earlier->is_failure()))) continue;
    // A command that failed for its tests may have had another reason to all along.
    const bool was_masked = test.is_suite && test.outcome == Outcome::errored && !results.timed_out();
    const TestResult* blocker = base.results.blocker_of(test);
    if (!was_masked && !blocker) worse.push_back(test);
  }
  return worse;
}

Regressions confirm_regressions(Site& site, const Reference& base, const Snapshot& snapshot,
                                const Tests& suspects) {
  const Snapshot before{base.summary.commit};
  const Tests steady = site.steady(snapshot, suspects, false);
  Tests known;
  Tests unknown;
  for (const TestResult& test : steady) (base.results.passed(test.name) ? known : unknown).push_back(test);

  const Tests broken = site.steady(before, known, true);
  return {both(broken, without(unknown, already_failing(site, before, unknown))),
          both(without(suspects, steady), without(known, broken))};
}

}  // namespace helix::workspace::validation
