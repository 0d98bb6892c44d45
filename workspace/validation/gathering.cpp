#include "workspace/validation/gathering.hpp"

#include "workspace/validation/checks.hpp"
#include "workspace/validation/coverage.hpp"
#include "workspace/validation/dependencies.hpp"
#include "workspace/validation/discovery.hpp"
#include "workspace/validation/strings.hpp"
#include "workspace/validation/target_runs.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::size_t kMaxReadTestFiles = 50;

Tests those(Tests tests, const std::function<bool(const TestResult&)>& wanted) {
  std::erase_if(tests, std::not_fn(wanted));
  return tests;
}

Tests with_outcome(Tests tests, Outcome outcome) {
  return those(std::move(tests), [&](const TestResult& test) { return test.outcome == outcome; });
}

class Gatherer {
 public:
  Gatherer(const Project& project, const Reference& base, const Targets& targets,
           const std::string& candidate, const Inquiry& inquiry, const std::stop_token& stop)
      : project_(project),
        base_(base),
        targets_(targets),
        inquiry_(inquiry),
        stop_(stop),
        review_(review_change(project, base, targets, candidate, inquiry.goal)),
        found_{.reading = review_.reading},
        site_(project, stop),
        runs_(site_, base, targets, review_, found_.tampering) {}

  Evidence take() {
    found_.figures.notes = targets_.notes;
    found_.targets.given = !targets_.tests.empty() || !targets_.checks.empty();
    found_.targets.proof = targets_.proof;
    for (const auto step :
         {&Gatherer::install, &Gatherer::choose_suites, &Gatherer::run_targets, &Gatherer::run_base_tests,
          &Gatherer::run_delivered_tests, &Gatherer::run_own_tests_on_base, &Gatherer::confirm_proof,
          &Gatherer::run_checks, &Gatherer::run_benchmark, &Gatherer::explain}) {
      if (is_refused()) break;
      (this->*step)();
    }
    return std::move(found_);
  }

 private:
  bool is_refused() const { return !decide(found_).accepted(); }
  bool has_targets() const { return found_.targets.given; }
  bool edits_tests() const { return found_.reading.tests.gravest != TestEdit::none; }
  const Goal& goal() const { return runs_.goal(); }

  void install() { install_dependencies(site_, review_, found_, stop_); }

  void choose_suites() {
    std::vector<Suite> suites = base_.summary.suites;
    std::vector<TimeLimit> limits = derived_limits(suites, base_.results);
    if (base_.summary.state == BaselineState::no_tests && targets_.checks.empty()) {
      // With no tests to weaken, the change may bring its own runner and configuration.
      review_.judged = review_.delivered;
      if (base_.checks.empty() && targets_.guards.empty()) found_.reading.tests.loosenings.clear();
      if (suites.empty()) suites = find_suites(site_, CommitTree(project_.mirror, review_.delivered.commit));
      limits.clear();
      std::ranges::transform(suites, std::back_inserter(limits), first_limit);
    }
    site_.use(std::move(suites), std::move(limits));
  }

  void run_targets() {
    TargetEvidence& targets = found_.targets;
    targets.missed = runs_.missed(review_.judged);
    if (targets.missed.empty() || found_.tampering.any()) return;
    if (!edits_tests() && fail_as_before(targets.missed))
      targets.blindness = runs_.blindness(goal().selection());
    if (is_refused()) return;
    targets.missed_as_delivered = runs_.missed(review_.delivered);
    if (is_refused()) return;
    targets.pass_without_code = runs_.passing_on_control();
    review_.judged = review_.delivered;
  }

  bool fail_as_before(const Tests& missed) const {
    return std::ranges::all_of(missed, [&](const TestResult& test) {
      const TestResult* earlier = base_.results.find(test.name);
      return earlier && without_numbers(earlier->message) == without_numbers(test.message);
    });
  }

  /// The change may turn out to update on purpose the tests that its code breaks.
  void run_base_tests() {
    judged_ = site_.run(review_.judged);
    runs_.note_rewritten_tests(judged_);
    const Tests missed = goal().missed(judged_);
    found_.targets.missed_in_suite = site_.steady(review_.judged, missed, false);
    if (is_refused()) return;
    found_.targets.flaky = missed;
    Regressions confirmed =
        confirm_regressions(site_, base_, review_.judged, without(worse_than_base(base_, judged_), missed));
    found_.regressions.broken = std::move(confirmed.broken);
    flaky_ = both(missed, confirmed.flaky);
  }

  /// The targets, the tests of the base and the new tests that do not pass on the tree as it is delivered.
  Tests lost_on_delivery() {
    const Tests& broken = found_.regressions.broken;
    if (review_.delivered == review_.judged) {
      delivered_ = judged_;
      return broken;
    }
    delivered_ = site_.run(review_.delivered);
    const Tests excused = both(flaky_, without(judged_.where(&TestResult::is_failure), broken));
    const Tests suspects =
        without(both(goal().missed(delivered_), worse_than_base(base_, delivered_)), excused);
    // No rerun brings back a test that the change has removed.
    const Tests unconfirmed = those(without(suspects, broken), [&](const TestResult& test) {
      return delivered_.find(test.name) || !review_.test_files.contains(test.file);
    });
    const Tests flaky = without(unconfirmed, site_.steady(review_.delivered, unconfirmed, false));
    flaky_ = both(flaky_, flaky);
    return without(suspects, flaky);
  }

  void run_delivered_tests() {
    RegressionEvidence& tests = found_.regressions;
    const Tests lost = lost_on_delivery();
    tests.vanished = with_outcome(lost, Outcome::not_run);
    tests.skipped = with_outcome(lost, Outcome::skipped);
    tests.failing = without(lost, both(tests.vanished, tests.skipped));
    tests.target_vanished = without(tests.vanished, goal().missed(delivered_)).size() < tests.vanished.size();
    tests.only_new_tests_fail =
        base_.results.tests.empty() || (without(tests.failing, tests.broken).size() == tests.failing.size() &&
                                        std::ranges::none_of(tests.failing, [&](const TestResult& test) {
                                          return base_.results.find(test.name);
                                        }));
    tests.hidden = without(judged_.where([&](const TestResult& test) {
      return test.outcome == Outcome::failed && !base_.is_flaky(test.name) &&
             !delivered_.fate_of(test).is_failure();
    }),
                           both(tests.broken, flaky_));
    found_.proof.has_tests = !delivered_.tests.empty();
    tally();
    if (is_refused()) return;
    found_.targets.failing_checks = runs_.failing_checks(review_.delivered, targets_.checks);
    for (const std::string& name : targets_.unwritten) {
      if (std::ranges::none_of(delivered_.named(name), &TestResult::passed))
        found_.targets.unwritten.push_back(name);
    }
  }

  void tally() {
    Validation& out = found_.figures;
    out.flaky = base_.summary.flaky;
    for (const TestResult& test : flaky_) out.flaky.add(test.name);
    for (const std::string& suite : base_.summary.left_out) out.could_not_run.add(suite);
    const Tests unrun = delivered_.where([&](const TestResult& test) {
      return test.outcome == Outcome::skipped && !base_.results.find(test.name);
    });
    if (!unrun.empty()) out.notes.push_back("new tests that are skipped here: " + list_of(unrun).text());
    for (const auto& [name, test] : delivered_.tests) out.passed += test.passed() && !test.is_suite;
    for (const TestResult& test :
         without(judged_.where(std::not_fn(&TestResult::passed)), both(flaky_, found_.regressions.broken))) {
      if (base_.is_flaky(test.name) || test.outcome == Outcome::skipped || test.outcome == Outcome::empty)
        continue;
      if (test.outcome == Outcome::unloadable && base_.results.find(test.name) && !delivered_.find(test.name))
        continue;
      (test.outcome == Outcome::failed ? out.still_failing : out.could_not_run).add(test.name);
      if (test.is_suite && !base_.results.find(test.name)) found_.regressions.failing_suites.push_back(test);
    }
  }

  bool failed_on_base(const TestResult& test) const {
    const TestResult* earlier = base_.results.find(test.name);
    return !base_.is_flaky(test.name) &&
           (earlier ? earlier->is_failure() && earlier->outcome != Outcome::unloadable
                    : base_.results.blocker_of(test) != nullptr);
  }

  /// Any test may have gained an assertion, a case or new data. Those of the changed files are tried first.
  void run_own_tests_on_base() {
    if (!edits_tests()) return;
    RegressionEvidence& tests = found_.regressions;
    ProofEvidence& proof = found_.proof;
    const Tests passing = delivered_.where([&](const TestResult& test) {
      // A command that names a new file cannot load it on the base, and yet its tests are the change's.
      const bool is_bases_failure = failed_on_base(test) && judged_.find(test.name);
      return test.passed() && !test.is_suite && !is_bases_failure && !base_.is_flaky(test.name);
    });
    proof.added = those(passing, [&](const TestResult& test) {
      return !base_.results.find(test.name) &&
             (review_.judged == review_.delivered || !judged_.find(test.name));
    });
    const auto passes_now = [&](const TestResult& test) { return delivered_.passed(test.name); };
    const Tests mended = those(tests.broken, passes_now);
    Tests tried =
        both(both(proof.added, both(mended, those(tests.hidden, passes_now))),
             those(passing, [&](const TestResult& test) { return review_.test_files.contains(test.file); }));
    Results control = tried.empty() ? Results() : site_.run(review_.control, tried);
    const auto fails = [&](const TestResult& test) { return control.fate_of(test).is_failure(); };
    if (std::ranges::none_of(tried, fails) && may_bear_on_other_tests(tried) &&
        tried.size() < passing.size()) {
      tried = both(tried, passing);
      control = site_.run(review_.control);
    }
    const Tests failing = without(those(tried, fails), flaky_);
    tests.updated = those(mended, fails);
    // A test that was wrong too is mended, not hidden, if it still needs the new code.
    tests.hidden = without(tests.hidden, failing);
    tests.loosened =
        those(mended, [&](const TestResult& test) { return !test.is_suite && control.passed(test.name); });
    note_which_rewrites_fail(failing);
    if (found_.reading.tests.has_news) proof.own = own_proof(failing, control);
    if (found_.targets.missed.empty()) found_.targets.pass_without_code = runs_.passing_on_control();
  }

  bool may_bear_on_other_tests(const Tests& tried) const {
    std::set<std::string> files = review_.test_files;
    for (const TestResult& test : tried) files.erase(test.file);
    return !files.empty() && found_.reading.changes_code;
  }

  /// Where a whole file does not load on the base, its old tests say nothing beside its new and rewritten
  /// ones.
  Tests own_proof(const Tests& failing, const Results& control) {
    const auto ran = [&](const TestResult& test) { return control.blocker_of(test) == nullptr; };
    const Tests blocked = those(failing, std::not_fn(ran));
    const Tests telling =
        both(site_.steady(review_.control, those(failing, ran), false),
             without(blocked, without(blocked, both(found_.proof.added, found_.regressions.updated))));
    return telling.empty() ? blocked : telling;
  }

  void note_which_rewrites_fail(const Tests& failing) {
    for (Rewrite& rewrite : found_.reading.tests.rewrites) {
      const auto is_its = [&](const TestResult& test) {
        return !rewrite.test.empty() && contains(test.name, rewrite.test);
      };
      // A helper or a table serves any test.
      const bool is_in_test =
          std::ranges::any_of(delivered_.tests, [&](const auto& entry) { return is_its(entry.second); });
      rewrite.fails_on_base = is_in_test ? std::ranges::any_of(failing, is_its) : !failing.empty();
    }
  }

  /// The targets have run beside a canary already, unless they had no names before the change.
  void confirm_proof() {
    ProofEvidence& proof = found_.proof;
    const Tests fixed = without(judged_.where([&](const TestResult& test) {
      return test.passed() && failed_on_base(test) && delivered_.passed(test.name);
    }),
                                flaky_);
    if (has_targets()) {
      const Tests reached = goal().reached(judged_);
      const Tests unnamed =
          those(reached, [&](const TestResult& test) { return !base_.results.find(test.name); });
      if (!runs_.canary_failed() && !unnamed.empty()) runs_.run_guarded(review_.judged, unnamed, unnamed);
      proof.independent = both(reached, fixed);
      for (const std::string& command : targets_.checks)
        proof.independent.push_back({command, Outcome::passed});
    } else {
      // The baseline reran only the tests that simply failed.
      const Tests errored = those(fixed, [&](const TestResult& test) {
        const TestResult* earlier = base_.results.find(test.name);
        return earlier && earlier->outcome == Outcome::errored;
      });
      proof.independent = passing_beside_canary(
          review_.judged, both(without(fixed, errored), site_.steady(review_.base, errored, false)));
      proof.own = passing_beside_canary(review_.delivered, proof.own);
    }
    proof.sees_exits = runs_.canary_failed() && targets_.checks.empty() &&
                       with_outcome(goal().selection(), Outcome::unloadable).empty();
    find_special_cases(both(proof.independent, proof.own));
  }

  Tests passing_beside_canary(const Snapshot& snapshot, const Tests& tests) {
    if (tests.empty()) return {};
    const Results results = runs_.run_guarded(snapshot, with_neighbours(tests), tests);
    return those(tests, [&](const TestResult& test) { return results.passed(test.name); });
  }

  /// With the passing tests of the same files, on which they may depend.
  Tests with_neighbours(const Tests& tests) const {
    std::set<std::string> files;
    for (const TestResult& test : tests) files.insert(test.file);
    files.erase("");
    return both(tests, delivered_.where([&](const TestResult& test) {
      return test.passed() && files.contains(test.file);
    }));
  }

  /// Where a runner names no files, the tests are looked for by their names.
  void find_special_cases(const Tests& proving) {
    if (proving.empty()) return;
    const CommitTree tree(project_.mirror, review_.delivered.commit);
    std::set<std::string> paths = review_.test_files;
    for (const TestResult& test : proving) paths.insert(test.file);
    if (paths.erase("") > 0) paths.merge(files_naming(project_.mirror, tree, review_.code, proving));
    std::deque<Source> tests;
    for (const std::string& path : paths) {
      if (tests.size() < kMaxReadTestFiles && language_of(path))
        tests.emplace_back(path, tree.read(path), language_of(path));
    }
    for (const SourceChange& change : review_.code)
      std::ranges::move(special_cases(change, tests), std::back_inserter(found_.reading.doubts));
  }

  void run_checks() {
    for (const CheckRun& earlier : base_.checks) {
      const CheckRun later = run_check(site_, review_.delivered, earlier.command);
      if (const auto complaints = new_complaints(earlier, later)) {
        found_.worse_check = {earlier.command, earlier.passed, *complaints};
        return;
      }
      if (!later.passed)
        found_.figures.notes.push_back(
            fmt::format("`{}` fails, as it did on the base", one_line(later.command)));
    }
    found_.failing_guards = runs_.failing_checks(review_.delivered, targets_.guards);
  }

  void run_benchmark() {
    if (project_.settings.benchmark.empty()) return;
    const BenchmarkComparison comparison = compare_benchmark(
        site_, review_.base, found_.regressions.broken.empty() ? review_.judged : review_.delivered);
    if (comparison.fails_before)
      return found_.figures.notes.push_back("the benchmark does not run on the base");
    found_.figures.benchmark = comparison.result;
    found_.benchmark = {comparison.result ? std::nullopt : std::optional(comparison.output),
                        comparison.is_slower};
  }

  void explain() {
    const Tests proving = those(both(found_.proof.independent, found_.proof.own),
                                [&](const TestResult& test) { return delivered_.passed(test.name); });
    const bool needs_trace = inquiry_.explains || decide(found_).kind == UnverifiedKind::untested;
    if (!needs_trace || !found_.proof.has_tests) return;
    const Tests nearest = with_neighbours(proving);
    if (const auto execution = trace_changed_lines(site_, review_, delivered_, nearest)) {
      found_.figures.traced = true;
      found_.figures.unexecuted = execution->missed;
      found_.executes_some = execution->executes_some;
    }
    if (inquiry_.explains && !proving.empty()) find_unneeded_hunks(site_, review_, nearest, found_.figures);
  }

  const Project& project_;
  const Reference& base_;
  const Targets& targets_;
  const Inquiry& inquiry_;
  std::stop_token stop_;
  Review review_;
  Evidence found_;
  Site site_;
  TargetRuns runs_;

  Results judged_;
  Results delivered_;
  Tests flaky_;
};

}  // namespace

Evidence gather_evidence(const Project& project, const Reference& base, const Targets& targets,
                         const std::string& candidate, const Inquiry& inquiry, const std::stop_token& stop) {
  return Gatherer(project, base, targets, candidate, inquiry, stop).take();
}

}  // namespace helix::workspace::validation
