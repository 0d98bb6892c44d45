#include "workspace/validation/judge.hpp"

#include "workspace/validation/benchmark.hpp"
#include "workspace/validation/discovery.hpp"
#include "workspace/validation/regressions.hpp"
#include "workspace/validation/strings.hpp"
#include "workspace/validation/target_runs.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::size_t kMaxNotedDoubts = 20;

Tests with_outcome(Tests tests, Outcome outcome) {
  std::erase_if(tests, [&](const TestResult& test) { return test.outcome != outcome; });
  return tests;
}

/// Each step may throw a `Refusal`, or raise a doubt, which lets the change through as `unverified`.
class Judge {
 public:
  Judge(const Project& project, const Reference& base, const Targets& targets, const std::string& candidate,
        const std::stop_token& stop)
      : project_(project),
        base_(base),
        targets_(targets),
        review_(review_change(project, base, targets, candidate)),
        site_(project, stop),
        runs_(site_, base, targets, review_) {}

  Validation decide() {
    out_.notes = targets_.notes;
    try {
      screen();
      reach_targets();
      run_base_tests();
      run_delivered_tests();
      weigh_new_tests();
      keep_checks();
      keep_speed();
      conclude();
    } catch (const Refusal& refusal) {
      out_.reason = refusal.reason;
      out_.output = refusal.output;
    }
    return std::move(out_);
  }

 private:
  void doubt(const std::string& reason) {
    if (doubts_.size() < kMaxNotedDoubts) doubts_.push_back(one_line(reason, kMaxReasonBytes));
  }
  bool has_targets() const { return !targets_.tests.empty() || !targets_.checks.empty(); }
  const Goal& goal() const { return runs_.goal(); }

  void screen() {
    if (review_.is_empty) throw Refusal("it changes nothing");
    if (!review_.protected_paths.empty())
      throw Refusal("it changes protected paths: " + review_.protected_paths.text());
    std::vector<Suite> suites = base_.summary.suites;
    std::vector<TimeLimit> limits = derived_limits(suites, base_.results);
    if (base_.summary.state == BaselineState::no_tests && targets_.checks.empty()) {
      // With no tests to weaken, the change may bring its own runner and configuration.
      review_.judged = review_.delivered;
      if (base_.checks.empty() && targets_.guards.empty()) review_.edited_tests = {};
      if (suites.empty()) suites = find_suites(site_, Tree(project_.mirror, review_.delivered.commit));
      limits.clear();
      std::ranges::transform(suites, std::back_inserter(limits), first_limit);
    }
    site_.use(std::move(suites), std::move(limits));
  }

  void reach_targets() {
    const Tests missed = runs_.missed(review_.judged);
    if (missed.empty()) return;
    if (review_.edit == TestEdit::none) {
      const auto blindness = fail_as_before(missed) ? runs_.blindness(goal().selection()) : std::nullopt;
      throw Refusal(blindness ? "targets still fail, and " + *blindness : "targets still fail", missed);
    }
    const std::string reason = "targets still fail with the base's own tests and test configuration";
    if (review_.edit == TestEdit::disarms)
      throw Refusal(reason + ", which it edits (" + review_.edited_tests.text() + ")", missed);

    // A mock may need a new method, or a Makefile a new file. Even so, the code must be what does it.
    if (const Tests still = runs_.missed(review_.delivered); !still.empty())
      throw Refusal("targets still fail", still);
    if (!runs_.passing_on_control().empty())
      throw Refusal(reason + ", and pass only through its edits to them", missed);
    review_.judged = review_.delivered;
    runs_new_tests_ =
        std::ranges::all_of(missed, [&](const TestResult& check) { return runs_new_test(check.name); });
    if (!runs_new_tests_) doubt("the targets pass only with its own changes to the tests or the build");
  }

  bool runs_new_test(const std::string& command) const {
    return std::ranges::count(targets_.checks, command) > 0 &&
           std::ranges::any_of(review_.added_tests,
                               [&](const std::string& path) { return contains(command, file_name(path)); });
  }

  bool fail_as_before(const Tests& missed) const {
    return std::ranges::all_of(missed, [&](const TestResult& test) {
      const TestResult* earlier = base_.results.find(test.name);
      return earlier && without_numbers(earlier->message) == without_numbers(test.message);
    });
  }

  /// Leaves the tests that the code breaks in `broken_`: the change may turn out to update them on purpose.
  void run_base_tests() {
    judged_ = site_.run(review_.judged);
    runs_.require_tests_unwritten(judged_);
    const Tests missed = goal().missed(judged_);
    if (const Tests steady = site_.steady(review_.judged, missed, false); !steady.empty()) {
      throw Refusal("targets fail when the whole suite runs", steady);
    }
    if (!missed.empty()) doubt("a flaky target proves nothing: " + list_of(missed).text());
    Regressions found =
        confirm_regressions(site_, base_, review_.judged, without(worse_than_base(base_, judged_), missed));
    broken_ = std::move(found.broken);
    flaky_ = both(missed, found.flaky);
  }

  /// The targets, the tests of the base and the new tests that do not pass on the tree as it is delivered.
  Tests lost_on_delivery() {
    if (review_.delivered == review_.judged) {
      delivered_ = judged_;
      return broken_;
    }
    delivered_ = site_.run(review_.delivered);
    const Tests excused = both(flaky_, without(judged_.where(&TestResult::is_failure), broken_));
    const Tests suspects =
        without(both(goal().missed(delivered_), worse_than_base(base_, delivered_)), excused);
    const Tests unconfirmed = without(suspects, broken_);
    const Tests flaky = without(unconfirmed, site_.steady(review_.delivered, unconfirmed, false));
    flaky_ = both(flaky_, flaky);
    return without(suspects, flaky);
  }

  void run_delivered_tests() {
    const Tests lost = lost_on_delivery();
    const Tests vanished = with_outcome(lost, Outcome::not_run);
    const Tests skipped = with_outcome(lost, Outcome::skipped);
    const Tests failing = without(lost, both(vanished, skipped));
    out_.regressed = list_of(failing);
    out_.vanished = list_of(vanished);
    out_.skipped = list_of(skipped);
    tally();
    if (!failing.empty()) {
      const bool are_new = without(failing, broken_).size() == failing.size() &&
                           std::ranges::none_of(failing, [&](const TestResult& test) {
                             return base_.results.find(test.name);
                           });
      throw Refusal(are_new || base_.results.tests.empty() ? "new tests fail" : "it breaks tests that passed",
                    failing);
    }
    if (!skipped.empty()) throw Refusal("it makes tests be skipped", skipped);
    if (!vanished.empty()) {
      const bool hides_failure =
          without(vanished, both(broken_, goal().missed(delivered_))).size() < vanished.size();
      if (review_.edit < TestEdit::changes || (hides_failure && has_targets())) {
        throw Refusal("tests no longer run: " + out_.vanished.text(), evidence(both(broken_, vanished)));
      }
      doubt("it removes or renames tests that passed: " + out_.vanished.text());
    }
    weigh_updated_tests(without(broken_, vanished));
    const Tests hidden = judged_.where([&](const TestResult& test) {
      return test.outcome == Outcome::failed && !base_.is_flaky(test.name) &&
             !delivered_.fate_of(test).is_failure();
    });
    if (const Tests old = without(hidden, both(broken_, flaky_)); !old.empty()) {
      doubt("it hides earlier failures without fixing them: " + list_of(old).text());
    }
    if (const Tests failed = runs_.failing_checks(review_.delivered, targets_.checks); !failed.empty()) {
      throw Refusal("target checks do not pass every time, or not with its own tests", failed);
    }
  }

  /// A test that is updated for new behaviour fails on the old code. One that passes on both was loosened.
  void weigh_updated_tests(const Tests& updated) {
    if (updated.empty()) return;
    if (review_.edit == TestEdit::disarms && has_targets()) {
      const Results control = site_.run(review_.control, updated);
      Tests loosened = updated;
      std::erase_if(loosened,
                    [&](const TestResult& test) { return test.is_suite || !control.passed(test.name); });
      out_.regressed = list_of(loosened);
      if (!loosened.empty()) throw Refusal("it breaks tests and weakens them so that they pass", loosened);
    }
    doubt("existing tests pass only as it changed them: " + list_of(updated).text());
  }

  void weigh_new_tests() {
    const Tests added = delivered_.where([&](const TestResult& test) {
      return test.passed() && !test.is_suite && !base_.results.find(test.name) &&
             !base_.results.blocker_of(test) &&
             (review_.judged == review_.delivered || !judged_.find(test.name));
    });
    for (const std::string& name : targets_.unwritten) {
      if (std::ranges::none_of(delivered_.named(name), &TestResult::passed))
        throw Refusal("it does not add the planned test " + name);
    }
    if (review_.edit != TestEdit::none && !added.empty()) {
      const Results control = site_.run(review_.control, added);
      std::ranges::copy_if(added, std::back_inserter(proving_),
                           [&](const TestResult& test) { return control.fate_of(test).is_failure(); });
      if (!has_targets()) proving_ = site_.steady(review_.control, proving_, false);
      if (const Tests idle = without(added, proving_); !idle.empty()) {
        out_.notes.push_back("new tests that were not shown to fail on the base: " + list_of(idle).text());
      }
    }
    if (review_.edit != TestEdit::none) {
      if (const Tests passing = runs_.passing_on_control(); !passing.empty()) {
        doubt("with its tests, targets pass even without its code: " + list_of(passing).text());
      }
    }
    if (!runs_.canary_failed()) confirm_beside_canaries();
    for (const TestResult& test : proving_) out_.fixed.add(test.name);
  }

  /// For tests that had no name before the change: new ones, and those of files that did not load.
  void confirm_beside_canaries() {
    Tests tests = has_targets() ? goal().reached(judged_) : proving_;
    std::erase_if(tests, [&](const TestResult& test) { return base_.results.find(test.name); });
    if (tests.empty()) return;
    const Results results =
        runs_.run_guarded(has_targets() ? review_.judged : review_.delivered, tests, tests);
    if (!has_targets())
      std::erase_if(proving_, [&](const TestResult& test) { return !results.passed(test.name); });
  }

  void keep_checks() {
    for (const CheckRun& earlier : base_.checks) {
      const CheckRun later = run_check(site_, review_.delivered, earlier.command);
      if (const auto complaints = new_complaints(earlier, later)) {
        throw Refusal(fmt::format("`{}` {}", earlier.command,
                                  earlier.passed ? "passed on the base and now fails" : "has new complaints"),
                      *complaints);
      }
      if (!later.passed)
        out_.notes.push_back(fmt::format("`{}` fails, as it did on the base", one_line(later.command)));
    }
    const Tests failing = runs_.failing_checks(review_.delivered, targets_.guards);
    if (!failing.empty()) throw Refusal("checks that passed on the base now fail", failing);
  }

  void keep_speed() {
    if (project_.settings.benchmark.empty()) return;
    const BenchmarkComparison comparison =
        compare_benchmark(site_, review_.base, broken_.empty() ? review_.judged : review_.delivered);
    if (comparison.fails_before) {
      out_.notes.emplace_back("the benchmark does not run on the base");
      return;
    }
    if (!comparison.result) throw Refusal("it breaks the benchmark", comparison.output);
    const BenchmarkResult& result = out_.benchmark.emplace(*comparison.result);
    if (comparison.is_slower) {
      throw Refusal(fmt::format("it slows the benchmark from {0:.4g}{2} to {1:.4g}{2}", result.before,
                                result.after, result.unit));
    }
  }

  void tally() {
    out_.flaky = base_.summary.flaky;
    for (const TestResult& test : flaky_) out_.flaky.add(test.name);
    for (const std::string& suite : base_.summary.left_out) out_.could_not_run.add(suite);
    for (const auto& [name, test] : delivered_.tests) out_.passed += test.passed() && !test.is_suite;
    for (const TestResult& test :
         without(judged_.where(std::not_fn(&TestResult::passed)), both(flaky_, broken_))) {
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
    const bool has_proof =
        has_targets() ? !targets_.checks.empty() || !goal().reached(judged_).empty() : !proving_.empty();
    if (has_proof) {
      for (const std::string& reason : review_.doubts) doubt(reason);
      // An exit goes unseen unless the tests that should run are known, and a canary ran with them.
      const bool sees_exits = runs_.canary_failed() && targets_.checks.empty() &&
                              with_outcome(goal().selection(), Outcome::unloadable).empty();
      if (!review_.exit_doubt.empty() && !sees_exits) doubt(review_.exit_doubt);
    } else {
      doubt(lack_of_proof());
    }

    if (doubts_.empty()) {
      out_.verdict = Verdict::verified;
      out_.proof = has_targets() && !runs_new_tests_ ? targets_.proof : Proof::model_written;
      out_.reason = fmt::format("{} failed on the base and now {}; nothing regressed", out_.fixed.text(),
                                out_.fixed.count == 1 ? "passes" : "pass");
      return;
    }
    out_.verdict = Verdict::unverified;
    out_.reason = doubts_.front();
    out_.notes.insert(out_.notes.begin(), doubts_.begin() + 1, doubts_.end());
  }

  std::string lack_of_proof() {
    if (delivered_.tests.empty()) return "there are no tests to prove it";
    const auto blindness = out_.fixed.empty() && broken_.empty() ? runs_.blindness({}) : std::nullopt;
    return blindness ? "the tests say nothing of it: " + *blindness
                     : "nothing regressed, but no target or new test fails on the base and passes with it";
  }

  const Project& project_;
  const Reference& base_;
  const Targets& targets_;
  Review review_;
  Site site_;
  TargetRuns runs_;

  Results judged_;
  Results delivered_;
  Tests broken_;  ///< tests of the base that the change's code breaks
  Tests flaky_;
  Tests proving_;                ///< new tests that fail on the base's code
  bool runs_new_tests_ = false;  ///< the user's checks run test files that the change brings
  std::vector<std::string> doubts_;
  Validation out_;
};

}  // namespace

Validation judge(const Project& project, const Reference& base, const Targets& targets,
                 const std::string& candidate, const std::stop_token& stop) {
  const Time start = now();
  Validation validation = Judge(project, base, targets, candidate, stop).decide();
  validation.elapsed_ms = (now() - start).count();
  return validation;
}

}  // namespace helix::workspace::validation
