#include "workspace/validation/evidence.hpp"

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

struct Refusal {
  Refusal(const std::string& why, std::string what_failed = "")
      : reason(one_line(why, kMaxReasonBytes)), output(std::move(what_failed)) {}
  /// The reason goes on to name the tests.
  Refusal(const std::string& why, const Tests& tests)
      : Refusal(why + overrun_clause(tests) + ": " + list_of(tests).text(), evidence(tests)) {}

  std::string reason;
  std::string output;
};
using MaybeRefusal = std::optional<Refusal>;

MaybeRefusal refuse_outright(const Evidence& found) {
  if (found.reading.is_empty) return Refusal("it changes nothing");
  if (const TestList& paths = found.reading.protected_paths; !paths.empty())
    return Refusal("it changes protected paths: " + paths.text());
  const Tampering& tampering = found.tampering;
  if (tampering.canary_passed)
    return Refusal(
        "with this change a test that must fail passes: it tampers with the runner or its assertions");
  if (!tampering.rewritten.empty())
    return Refusal("with this change, running the tests rewrites them: " + tampering.rewritten.text());
  if (tampering.canary_unreported)
    return Refusal(
        "with this change a test that must fail goes unreported: the results are not the tests' own");
  return {};
}

MaybeRefusal refuse_for_targets(const Evidence& found) {
  const TargetEvidence& targets = found.targets;
  const TestEdits& edits = found.reading.tests;
  if (!targets.missed.empty()) {
    if (edits.gravest == TestEdit::none)
      return Refusal("targets still fail" + (targets.blindness.empty() ? "" : ", and " + targets.blindness),
                     targets.missed);
    const std::string reason = "targets still fail with the base's own tests and test configuration";
    if (edits.gravest == TestEdit::disarms)
      return Refusal(reason + ", which it edits (" + edits.files.text() + ")", targets.missed);
    // A mock may need a new method, or a Makefile a new file. Even so, the code must be what does it.
    if (!targets.missed_as_delivered.empty())
      return Refusal("targets still fail", targets.missed_as_delivered);
    if (!targets.pass_without_code.empty())
      return Refusal(reason + ", and pass only through its edits to them", targets.missed);
  }
  if (!targets.missed_in_suite.empty())
    return Refusal("targets fail when the whole suite runs", targets.missed_in_suite);
  return {};
}

Tests among(const Tests& tests, const Tests& others) { return without(tests, without(tests, others)); }

/// With no targets, a change may remove a feature and its tests. With targets, nothing excuses hiding a
/// failure.
MaybeRefusal refuse_for_regressions(const Evidence& found) {
  const RegressionEvidence& tests = found.regressions;
  const TestEdit edit = found.reading.tests.gravest;
  const bool is_strict = found.targets.given;
  if (!tests.failing.empty())
    return Refusal(tests.only_new_tests_fail ? "new tests fail" : "it breaks tests that passed",
                   tests.failing);
  if (!tests.skipped.empty() && (is_strict || !among(tests.skipped, tests.broken).empty()))
    return Refusal("it makes tests be skipped", tests.skipped);
  const bool hides_failure = tests.target_vanished || !among(tests.vanished, tests.broken).empty();
  if (!tests.vanished.empty() && (edit < TestEdit::changes || (hides_failure && is_strict)))
    return Refusal(
        "tests no longer run" + overrun_clause(tests.vanished) + ": " + list_of(tests.vanished).text(),
        evidence(both(tests.broken, tests.vanished)));
  if (!tests.loosened.empty() && is_strict && edit == TestEdit::disarms)
    return Refusal("it breaks tests and weakens them so that they pass", tests.loosened);
  return {};
}

MaybeRefusal refuse_for_commands(const Evidence& found) {
  if (const Tests& failing = found.targets.failing_checks; !failing.empty())
    return Refusal("target checks do not pass every time, or not with its own tests", failing);
  if (!found.targets.unwritten.empty())
    return Refusal("it does not add the planned test " + found.targets.unwritten.front());
  if (const auto& check = found.worse_check) {
    return Refusal(
        fmt::format("`{}` {}", check->command,
                    check->passed_before ? "passed on the base and now fails" : "has new complaints"),
        check->complaints);
  }
  if (!found.failing_guards.empty())
    return Refusal("checks that passed on the base now fail", found.failing_guards);
  if (found.benchmark.failure) return Refusal("it breaks the benchmark", *found.benchmark.failure);
  if (!found.benchmark.is_slower) return {};
  const BenchmarkResult& result = *found.figures.benchmark;
  return Refusal(fmt::format("it slows the benchmark from {0:.4g}{2} to {1:.4g}{2}", result.before,
                             result.after, result.unit));
}

void doubt_tests(std::vector<Doubt>& doubts, std::string_view reason, const Tests& tests) {
  if (!tests.empty())
    doubts.push_back({tests.front().file, 0, fmt::format("{}: {}", reason, list_of(tests).text())});
}

/// How the change takes away from what the tests can catch.
std::vector<Doubt> loosenings_in(const Evidence& found) {
  const RegressionEvidence& tests = found.regressions;
  std::vector<Doubt> doubts;
  // A test that is renamed has a successor. One that the code broke needs a successor that fails on the base.
  const bool have_successors = tests.vanished.size() <= found.proof.added.size() &&
                               among(tests.vanished, tests.broken).size() <= found.proof.own.size();
  if (!have_successors) doubt_tests(doubts, "it removes tests that passed", tests.vanished);
  doubt_tests(doubts, "it skips tests that passed", tests.skipped);
  doubt_tests(doubts, "it breaks tests, and loosens them so that they pass with and without it",
              tests.loosened);
  doubt_tests(doubts, "it hides earlier failures without fixing them", tests.hidden);
  doubt_tests(doubts, "with its tests, targets pass even without its code", found.targets.pass_without_code);
  std::ranges::copy(found.reading.tests.loosenings, std::back_inserter(doubts));
  for (const auto& [expectation, test, may_be_weaker, fails_on_base] : found.reading.tests.rewrites) {
    if (!may_be_weaker || fails_on_base) continue;
    doubts.push_back({expectation.file, expectation.line,
                      fmt::format("it may loosen `{}` to `{}`", expectation.before, expectation.after)});
  }
  return doubts;
}

std::vector<Doubt> code_doubts_in(const Evidence& found, bool has_proof) {
  std::vector<Doubt> doubts = found.reading.doubts;
  doubt_tests(doubts, "a flaky target proves nothing", found.targets.flaky);
  doubt_tests(doubts, "a test command fails although its tests pass", found.regressions.failing_suites);
  if (!has_proof) return doubts;
  std::ranges::copy(found.reading.proof_doubts, std::back_inserter(doubts));
  if (found.reading.exit_doubt && !found.proof.sees_exits) doubts.push_back(*found.reading.exit_doubt);
  return doubts;
}

std::pair<UnverifiedKind, std::string> lack_of_proof(const Evidence& found) {
  using enum UnverifiedKind;
  const TestEdits& edits = found.reading.tests;
  if (!found.reading.changes_code) {
    if (edits.gravest == TestEdit::none)
      return {docs_only, "it changes only documents and comments, and nothing regressed"};
    return {tests_changed, "it changes tests and no code, and nothing regressed"};
  }
  if (!found.proof.has_tests) return {untested, "there are no tests to prove it"};
  if (!found.regressions.updated.empty())
    return {tests_changed,
            "its tests only follow a rename or a move: " + list_of(found.regressions.updated).text()};
  const std::vector<LineRange>& missed = found.figures.unexecuted;
  if (!found.figures.traced)
    return {untested, "nothing regressed, but no target or new test fails on the base and passes with it"};
  if (missed.empty())
    return {behaviour_kept, "nothing regressed: the tests execute every changed line, and pass as they did"};
  TestList places;
  for (const LineRange& lines : missed) places.add(text_of(lines));
  return {untested, fmt::format("nothing regressed, but no test executes {}{}", places.text(),
                                found.executes_some ? "" : " (unless they load an installed or built copy)")};
}

void list_findings(const Evidence& found, std::vector<Doubt> doubts, Validation& out) {
  if (doubts.size() > kMaxListedPlaces) {
    out.notes.push_back(fmt::format("{} more doubts are not listed", doubts.size() - kMaxListedPlaces));
    doubts.resize(kMaxListedPlaces);
  }
  for (Doubt& doubt : doubts) doubt.reason = one_line(doubt.reason, kMaxReasonBytes);
  out.doubts = std::move(doubts);
  for (const Rewrite& rewrite : found.reading.tests.rewrites) {
    if (out.expectations.size() < kMaxListedPlaces) out.expectations.push_back(rewrite.expectation);
  }
  if (const Tests idle = without(found.proof.added, both(found.proof.own, found.proof.independent));
      !idle.empty())
    out.notes.push_back("new tests that were not shown to fail on the base: " + list_of(idle).text());
}

}  // namespace

Validation decide(const Evidence& evidence) {
  Validation out = evidence.figures;
  const RegressionEvidence& regressions = evidence.regressions;
  out.regressed = list_of(regressions.failing);
  out.vanished = list_of(regressions.vanished);
  out.skipped = list_of(regressions.skipped);
  for (const auto rule : {refuse_outright, refuse_for_targets, refuse_for_regressions, refuse_for_commands}) {
    const MaybeRefusal refusal = rule(evidence);
    if (!refusal) continue;
    if (out.regressed.empty()) out.regressed = list_of(regressions.loosened);
    out.verdict = Verdict::failed;
    out.reason = refusal->reason;
    out.output = refusal->output;
    return out;
  }

  const ProofEvidence& proof = evidence.proof;
  out.fixed = list_of(both(proof.independent, proof.own));
  std::vector<Doubt> doubts = code_doubts_in(evidence, !out.fixed.empty());
  const bool is_doubted = !doubts.empty();
  std::ranges::move(loosenings_in(evidence), std::back_inserter(doubts));
  list_findings(evidence, std::move(doubts), out);

  out.verdict = Verdict::unverified;
  if (!out.doubts.empty()) {
    out.kind = is_doubted ? UnverifiedKind::doubted : UnverifiedKind::tests_changed;
    out.reason = one_line(text_of(out.doubts.front()), kMaxReasonBytes);
  } else if (out.fixed.empty()) {
    std::tie(out.kind, out.reason) = lack_of_proof(evidence);
  } else {
    // An author who had to change the tests that judge the work is a witness to it.
    const bool is_independent =
        !proof.independent.empty() && evidence.targets.missed.empty() && regressions.broken.empty();
    out.verdict = is_independent ? Verdict::verified : Verdict::tested;
    out.proof = !is_independent          ? Proof::model_written
                : evidence.targets.given ? evidence.targets.proof
                                         : Proof::existing;
    out.reason = fmt::format("{} failed on the base and now {}; nothing regressed", out.fixed.text(),
                             out.fixed.count == 1 ? "passes" : "pass");
  }
  return out;
}

}  // namespace helix::workspace::validation
