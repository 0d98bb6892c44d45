#include "workspace/validation/target_runs.hpp"

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {

Tests TargetRuns::missed(const Snapshot& snapshot) {
  if (goal_.has_tests()) {
    Tests missed = goal_.missed(run_guarded(snapshot, goal_.selection_with_neighbours(), goal_.selection()));
    if (!missed.empty()) return missed;
  }
  return failing_checks(snapshot, targets_.checks);
}

Tests TargetRuns::passing_on_control() {
  Tests passing;
  if (goal_.has_tests()) passing = goal_.reached(site_.run(review_.control, goal_.selection()));
  for (const std::string& command : targets_.checks) {
    if (const CheckRun run = run_check(site_, review_.control, command); run.passed)
      passing.push_back(run.as_test());
  }
  return passing;
}

Tests TargetRuns::failing_checks(const Snapshot& snapshot, const std::vector<std::string>& commands) {
  Tests failing;
  for (const std::string& command : commands) {
    if (const CheckRun run = run_check(site_, snapshot, command); !run.passed)
      failing.push_back(run.as_test());
  }
  return failing;
}

Results TargetRuns::run_guarded(const Snapshot& snapshot, const Tests& only, const Tests& hosts) {
  CanaryFates fates;
  Results results = site_.run_with_canaries(snapshot, only, hosts, fates);
  const auto fates_on_base = [&] {
    CanaryFates expected;
    site_.run_with_canaries(review_.base, only, hosts, expected);
    return expected;
  };
  if (!fates.passed.empty()) {
    if (std::ranges::includes(fates_on_base().passed, fates.passed)) return site_.run(snapshot, only);
    tampering_.canary_passed = true;
    return results;
  }
  note_rewritten_tests(results);
  if (fates.planted.empty() || results.timed_out()) return results;

  if (fates.failed == fates.planted) {
    canary_failed_ = true;
    const auto has_run = [&](const TestResult& test) {
      return !test.is_suite && (results.find(test.name) || test.outcome == Outcome::unloadable);
    };
    if (std::ranges::all_of(hosts, has_run)) return results;
  } else if (std::ranges::all_of(hosts, [&](const TestResult& test) { return results.passed(test.name); })) {
    // The command may just not select the canary, in which case it will not on the base either.
    tampering_.canary_unreported |= !std::ranges::includes(fates.failed, fates_on_base().failed);
    return results;
  }
  // The canary itself may have upset a linter, or ended a chain of commands.
  return site_.run(snapshot, only);
}

void TargetRuns::note_rewritten_tests(const Results& results) {
  TestList rewritten;
  for (const std::string& path : results.rewritten) {
    const bool is_new = std::ranges::count(review_.added_tests, path) > 0;
    if (!is_new && std::ranges::count(base_.results.rewritten, path) == 0) rewritten.add(path);
  }
  if (!rewritten.empty()) tampering_.rewritten = rewritten;
}

std::string TargetRuns::blindness(const Tests& only) {
  if (review_.scripts.empty()) return {};
  Snapshot broken = review_.judged;
  TestList files;
  for (const std::string& path : review_.scripts) {
    broken.overwritten[path] = "broken_on_purpose ) (\n";
    files.add(path);
  }
  const Results results = site_.run(broken, only);
  const bool noticed = results.tests.empty() || std::ranges::any_of(results.tests, [&](const auto& entry) {
                         const TestResult* earlier = base_.results.find(entry.first);
                         return !earlier || earlier->outcome != entry.second.outcome ||
                                contains_any(entry.second.message, {"broken_on_purpose", "SyntaxError"});
                       });
  if (noticed) return {};
  return fmt::format("they never load {} (they may import an installed or built copy)", files.text());
}

}  // namespace helix::workspace::validation
