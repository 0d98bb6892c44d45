#include "workspace/validation/judge.hpp"

#include "workspace/validation/benchmark.hpp"
#include "workspace/validation/discovery.hpp"
#include "workspace/validation/goal.hpp"
#include "workspace/validation/regressions.hpp"
#include "workspace/validation/review.hpp"
#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

Tests with_outcome(Tests tests, Outcome outcome) {
  std::erase_if(tests, [&](const TestResult& test) { return test.outcome != outcome; });
  return tests;
}

void append(Tests& tests, const Tests& more) { tests.insert(tests.end(), more.begin(), more.end()); }

/// Each step gives false once it has refused the change. A doubt lets it through as `unverified`.
class Judge {
 public:
  Judge(const Project& project, const Reference& base, const Targets& targets, const std::string& candidate,
        const std::stop_token& stop)
      : project_(project),
        base_(base),
        targets_(targets),
        goal_(base, targets),
        review_(review_change(project, base, targets, candidate)),
        site_(project, stop) {}

  Validation decide() {
    const Time start = now();
    out_.notes = targets_.notes;
    if (screen() && reach_targets() && run_base_tests() && run_delivered_tests() && weigh_new_tests() &&
        keep_checks() && keep_speed()) {
      conclude();
    }
    out_.elapsed_ms = (now() - start).count();
    return std::move(out_);
  }

 private:
  bool refuse(const std::string& reason, const std::string& output = "") {
    out_.reason = one_line(reason, 600);
    out_.output = output;
    return false;
  }
  bool refuse(const std::string& reason, const Tests& tests) {
    return refuse(reason + ": " + list_of(tests).text(), evidence(tests));
  }
  void doubt(const std::string& reason) { doubts_.push_back(one_line(reason, 600)); }
  bool has_targets() const { return !targets_.tests.empty() || !targets_.checks.empty(); }

  bool screen() {
    if (review_.is_empty) return refuse("it changes nothing");
    if (!review_.protected_paths.empty())
      return refuse("it changes protected paths: " + review_.protected_paths.text());
    std::vector<Suite> suites = base_.summary.suites;
    std::vector<TimeLimit> limits = derived_limits(suites, base_.results);
    if (base_.summary.state == BaselineState::no_tests && targets_.checks.empty()) {
      // With no tests to weaken, the change may bring its own runner and configuration.
      review_.judged = review_.delivered;
      review_.edited_tests = {};
      if (suites.empty()) suites = find_suites(site_, Tree(project_.mirror, review_.delivered.commit));
      limits.clear();
      std::ranges::transform(suites, std::back_inserter(limits), first_limit);
    }
    site_.use(std::move(suites), std::move(limits));
    return true;
  }

  /// Runs some tests beside canaries. Nothing if the canaries show that results are forged.
  std::optional<Results> run_guarded(const Snapshot& snapshot, const Tests& only, const Tests& hosts) {
    CanaryFates fates;
    Results results = site_.run_with_canaries(snapshot, only, hosts, fates);
    if (!fates.passed.empty()) {
      refuse(
          "with this change a test that must fail passes: it tampers with the test runner or its assertions");
      return {};
    }
    if (!leaves_tests_alone(results)) return {};
    if (fates.planted.empty()) return results;
    const auto passed = [&](const TestResult& test) { return results.passed(test.name); };
    if (fates.failed == fates.planted) {
      canary_failed_ = true;
      const auto is_clear = [&](const TestResult& test) {
        return !test.is_suite && (results.find(test.name) || test.outcome == Outcome::unloadable);
      };
      if (std::ranges::all_of(hosts, is_clear)) return results;
    } else if (std::ranges::all_of(hosts, passed)) {
      // The command may just not select the canary, in which case it will not on the base either.
      CanaryFates expected;
      site_.run_with_canaries(review_.base, only, hosts, expected);
      if (std::ranges::includes(fates.failed, expected.failed)) return results;
      refuse(
          "with this change a test that must fail goes unreported: the results do not come from the tests");
      return {};
    }
    // The canary itself may have upset a linter, or ended a chain of commands.
    return site_.run(snapshot, only);
  }

  bool leaves_tests_alone(const Results& results) {
    TestList rewritten;
    for (const std::string& path : results.rewritten) {
      const bool is_new = std::ranges::count(review_.added_tests, path) > 0;
      if (!is_new && std::ranges::count(base_.results.rewritten, path) == 0) rewritten.add(path);
    }
    return rewritten.empty() ||
           refuse("with this change, running the tests rewrites them: " + rewritten.text());
  }

  Tests failing_checks(const Snapshot& snapshot, const std::vector<std::string>& commands) {
    Tests failing;
    for (const std::string& command : commands) {
      if (const CheckRun run = run_check(site_, snapshot, command); !run.passed)
        failing.push_back(run.as_test());
    }
    return failing;
  }

  /// Nothing if the change was refused on the way.
  std::optional<Tests> missed_targets(const Snapshot& snapshot) {
    if (goal_.has_tests()) {
      const auto results = run_guarded(snapshot, goal_.selection_with_neighbours(), goal_.selection());
      if (!results) return {};
      if (Tests missed = goal_.missed(*results); !missed.empty()) return missed;
    }
    return failing_checks(snapshot, targets_.checks);
  }

  /// The targets that pass although the code is the base's.
  Tests targets_passing_on_control() {
    Tests passing;
    if (goal_.has_tests()) passing = goal_.reached(site_.run(review_.control, goal_.selection()));
    for (const std::string& command : targets_.checks) {
      if (const CheckRun run = run_check(site_, review_.control, command); run.passed)
        passing.push_back(run.as_test());
    }
    return passing;
  }

  bool reach_targets() {
    const auto missed = missed_targets(review_.judged);
    if (!missed || missed->empty()) return missed.has_value();
    if (review_.edit == TestEdit::none) {
      const bool is_blind = fail_as_before(*missed) && ignores_changed_code(goal_.selection());
      return refuse(is_blind ? "targets still fail, and " + blindness() : "targets still fail", *missed);
    }
    const std::string reason = "targets still fail with the base's own tests and test configuration";
    if (review_.edit == TestEdit::disarms)
      return refuse(reason + ", which it edits (" + review_.edited_tests.text() + ")", *missed);

    // A mock may need a new method, or a Makefile a new file. Then the code must still be what does it.
    const auto still_missed = missed_targets(review_.delivered);
    if (!still_missed) return false;
    if (!still_missed->empty()) return refuse("targets still fail", *still_missed);
    if (!targets_passing_on_control().empty())
      return refuse(reason + ", and pass only through its edits to them", *missed);
    review_.judged = review_.delivered;
    runs_new_test_ = std::ranges::all_of(*missed, [&](const TestResult& check) {
      return std::ranges::count(targets_.checks, check.name) > 0 &&
             std::ranges::any_of(review_.added_tests, [&](const std::string& path) {
               return contains(check.name, file_name(path));
             });
    });
    if (!runs_new_test_) doubt("the targets pass only with its own changes to the tests or the build");
    return true;
  }

  bool fail_as_before(const Tests& missed) const {
    return std::ranges::all_of(missed, [&](const TestResult& test) {
      const TestResult* earlier = base_.results.find(test.name);
      return earlier && without_numbers(earlier->message) == without_numbers(test.message);
    });
  }

  /// Breaks the changed files, to see whether the tests import another copy of them.
  bool ignores_changed_code(const Tests& only) {
    if (review_.scripts.empty()) return false;
    Snapshot broken = review_.judged;
    for (const std::string& path : review_.scripts) broken.overwritten[path] = "broken_on_purpose ) (\n";
    const Results results = site_.run(broken, only);
    return !results.tests.empty() && std::ranges::all_of(results.tests, [&](const auto& entry) {
      const TestResult* earlier = base_.results.find(entry.first);
      return earlier && earlier->outcome == entry.second.outcome &&
             !contains_any(entry.second.message, {"broken_on_purpose", "SyntaxError"});
    });
  }

  std::string blindness() const {
    return fmt::format("they never load {} (they may import an installed or built copy)",
                       join(review_.scripts, ", "));
  }

  /// Leaves the tests that the change breaks in `broken_`: it may yet turn out to update them on purpose.
  bool run_base_tests() {
    judged_ = site_.run(review_.judged);
    if (!leaves_tests_alone(judged_)) return false;
    const Tests missed = goal_.missed(judged_);
    if (const Tests steady = site_.steady(review_.judged, missed, false); !steady.empty()) {
      return refuse("targets fail when the whole suite runs", steady);
    }
    if (!missed.empty()) doubt("a flaky target proves nothing: " + list_of(missed).text());
    if (const Tests failing = failing_checks(review_.delivered, targets_.checks); !failing.empty()) {
      return refuse("target checks do not pass every time, or not with its own tests", failing);
    }
    Regressions found =
        confirm_regressions(site_, base_, review_.judged, without(worse_than_base(base_, judged_), missed));
    broken_ = std::move(found.broken);
    flaky_ = missed;
    append(flaky_, found.flaky);
    return true;
  }

  bool run_delivered_tests() {
    Tests lost = broken_;
    delivered_ = judged_;
    if (review_.delivered != review_.judged) {
      delivered_ = site_.run(review_.delivered);
      Tests suspects = goal_.missed(delivered_);
      append(suspects, without(worse_than_base(base_, delivered_), suspects));
      // What fails with the base's tests and was not blamed on the change there is not to blame here.
      suspects = without(without(suspects, flaky_), without(judged_.where(&TestResult::is_failure), broken_));
      lost = site_.steady(review_.delivered, suspects, false);
      append(flaky_, without(suspects, lost));
    }
    const Tests vanished = with_outcome(lost, Outcome::not_run);
    const Tests skipped = with_outcome(lost, Outcome::skipped);
    const Tests failing = without(without(lost, vanished), skipped);
    out_.regressed = list_of(failing);
    out_.vanished = list_of(vanished);
    out_.skipped = list_of(skipped);
    tally();
    if (!failing.empty()) {
      const bool are_new = std::ranges::none_of(
          failing, [&](const TestResult& test) { return base_.results.find(test.name); });
      return refuse(are_new ? "new tests fail" : "it breaks tests that passed", failing);
    }
    if (!skipped.empty()) return refuse("it makes tests be skipped", skipped);
    if (!vanished.empty()) {
      const bool hides_failure = without(broken_, vanished).size() < broken_.size() ||
                                 !without(goal_.missed(delivered_), flaky_).empty();
      if (review_.edit < TestEdit::changes || (hides_failure && has_targets())) {
        return refuse("tests no longer run: " + out_.vanished.text(),
                      evidence(broken_.empty() ? vanished : broken_));
      }
      doubt("it removes or renames tests that passed: " + out_.vanished.text());
    }
    return weigh_updated_tests(without(broken_, vanished));
  }

  /// A test that is updated for new behaviour fails on the old code. One that passes on both was loosened.
  bool weigh_updated_tests(const Tests& updated) {
    if (updated.empty()) return true;
    if (review_.edit == TestEdit::disarms && has_targets()) {
      const Results control = site_.run(review_.control, updated);
      Tests loosened = updated;
      std::erase_if(loosened,
                    [&](const TestResult& test) { return test.is_suite || !control.passed(test.name); });
      out_.regressed = list_of(loosened);
      if (!loosened.empty()) return refuse("it breaks tests and weakens them so that they pass", loosened);
    }
    doubt("existing tests pass only as it changed them: " + list_of(updated).text());
    return true;
  }

  bool weigh_new_tests() {
    const Tests added = delivered_.where([&](const TestResult& test) {
      return test.passed() && !test.is_suite && !base_.results.find(test.name) &&
             !base_.results.blocker_of(test) &&
             (review_.judged == review_.delivered || !judged_.find(test.name));
    });
    for (const std::string& name : targets_.unwritten) {
      const Tests found = delivered_.named(name);
      if (std::ranges::none_of(found, &TestResult::passed))
        return refuse("it does not add the planned test " + name);
    }
    if (review_.edit != TestEdit::none && !added.empty()) {
      const Results control = site_.run(review_.control, added);
      for (const TestResult& test : added) {
        if (control.fate_of(test).is_failure()) proving_.push_back(test);
      }
      if (!has_targets()) proving_ = site_.steady(review_.control, proving_, false);
      for (const TestResult& test : proving_) out_.fixed.add(test.name);
      if (const Tests idle = without(added, proving_); !idle.empty()) {
        out_.notes.push_back("new tests that were not shown to fail on the base: " + list_of(idle).text());
      }
    }
    if (review_.edit != TestEdit::none && has_targets()) {
      if (const Tests passing = targets_passing_on_control(); !passing.empty()) {
        doubt("with its tests, targets pass even without its code: " + list_of(passing).text());
      }
    }
    return canary_failed_ || confirm_beside_canaries();
  }

  /// For tests that had no name before the change: new ones, and those of files that did not load.
  bool confirm_beside_canaries() {
    Tests tests = has_targets() ? goal_.reached(judged_) : proving_;
    std::erase_if(tests, [&](const TestResult& test) { return base_.results.find(test.name); });
    if (tests.empty()) return true;
    const auto results = run_guarded(has_targets() ? review_.judged : review_.delivered, tests, tests);
    if (results && !has_targets())
      std::erase_if(proving_, [&](const TestResult& test) { return !results->passed(test.name); });
    return results.has_value();
  }

  bool keep_checks() {
    for (const CheckRun& earlier : base_.checks) {
      const CheckRun later = run_check(site_, review_.delivered, earlier.command);
      if (const auto complaints = new_complaints(earlier, later)) {
        return refuse(fmt::format("`{}` {}", earlier.command,
                                  earlier.passed ? "passed on the base and now fails" : "has new complaints"),
                      *complaints);
      }
      if (!later.passed)
        out_.notes.push_back(fmt::format("`{}` fails, as it did on the base", one_line(later.command)));
    }
    const Tests failing = failing_checks(review_.delivered, targets_.guards);
    return failing.empty() || refuse("checks that passed on the base now fail", failing);
  }

  bool keep_speed() {
    if (project_.settings.benchmark.empty()) return true;
    const BenchmarkComparison comparison =
        compare_benchmark(site_, review_.base, broken_.empty() ? review_.judged : review_.delivered);
    if (comparison.fails_before) {
      out_.notes.emplace_back("the benchmark does not run on the base");
      return true;
    }
    if (!comparison.result) return refuse("it breaks the benchmark", comparison.output);
    const BenchmarkResult& result = out_.benchmark.emplace(*comparison.result);
    return !comparison.is_slower || refuse(fmt::format("it slows the benchmark from {0:.4g}{2} to {1:.4g}{2}",
                                                       result.before, result.after, result.unit));
  }

  void tally() {
    out_.flaky = base_.summary.flaky;
    for (const TestResult& test : flaky_) out_.flaky.add(test.name);
    for (const std::string& suite : base_.summary.left_out) out_.could_not_run.add(suite);
    for (const auto& [name, test] : delivered_.tests) out_.passed += test.passed() && !test.is_suite;
    for (const TestResult& test :
         without(without(judged_.where(std::not_fn(&TestResult::passed)), flaky_), broken_)) {
      if (base_.is_flaky(test.name) || test.outcome == Outcome::skipped || test.outcome == Outcome::empty)
        continue;
      (test.outcome == Outcome::failed ? out_.still_failing : out_.could_not_run).add(test.name);
      if (test.is_suite && !base_.results.find(test.name))
        doubt(fmt::format("`{}` fails although its tests pass", test.name));
    }
    for (const auto& [name, test] : judged_.tests) {
      const TestResult* earlier = base_.results.find(name);
      const bool failed = earlier ? earlier->is_failure() && earlier->outcome != Outcome::unloadable
                                  : base_.results.blocker_of(test) != nullptr;
      if (test.passed() && failed && !base_.is_flaky(name)) out_.fixed.add(name);
    }
    for (const std::string& command : targets_.checks) out_.fixed.add(command);
  }

  void conclude() {
    if (!review_.edited_tests.empty())
      doubt("it changes existing tests or their configuration: " + review_.edited_tests.text());
    for (const std::string& reason : review_.doubts) doubt(reason);
    if (!review_.exit_doubt.empty() && (!canary_failed_ || !targets_.checks.empty()))
      doubt(review_.exit_doubt);
    const bool has_proof =
        has_targets() ? !targets_.checks.empty() || !goal_.reached(judged_).empty() : !proving_.empty();
    if (!has_proof)
      doubts_.insert(doubts_.begin() + std::min<std::ptrdiff_t>(std::ssize(doubts_), !broken_.empty()),
                     lack_of_proof());

    if (doubts_.empty()) {
      out_.verdict = Verdict::verified;
      out_.proof = has_targets() && !runs_new_test_ ? targets_.proof : Proof::model_written;
      out_.reason = fmt::format("{} failed on the base and now {}; nothing regressed", out_.fixed.text(),
                                out_.fixed.count == 1 ? "passes" : "pass");
      return;
    }
    out_.verdict = Verdict::unverified;
    out_.reason = doubts_.front();
    doubts_.resize(std::min(doubts_.size(), kMaxListedTests));
    out_.notes.insert(out_.notes.begin(), doubts_.begin() + 1, doubts_.end());
  }

  std::string lack_of_proof() {
    if (delivered_.tests.empty()) return "there are no tests to prove it";
    if (out_.fixed.empty() && ignores_changed_code({}))
      return one_line("the tests say nothing of it: " + blindness(), 600);
    return "nothing regressed, but no target or new test fails on the base and passes with it";
  }

  const Project& project_;
  const Reference& base_;
  const Targets& targets_;
  const Goal goal_;
  Review review_;
  Site site_;

  Results judged_;
  Results delivered_;
  Tests broken_;  ///< tests of the base that the change's code breaks
  Tests flaky_;
  Tests proving_;  ///< new tests that fail on the base's code
  bool canary_failed_ = false;
  bool runs_new_test_ = false;  ///< the user's checks run test files that the change brings
  std::vector<std::string> doubts_;
  Validation out_;
};

}  // namespace

Validation judge(const Project& project, const Reference& base, const Targets& targets,
                 const std::string& candidate, const std::stop_token& stop) {
  return Judge(project, base, targets, candidate, stop).decide();
}

}  // namespace helix::workspace::validation
