#pragma once

/// What validation tells a mission. Every record here is bounded, so that it can be journaled. Names
/// and output come from the repository's code: pass them through `printable` before showing them.

#include "protocol/findings.hpp"
#include "protocol/repo_settings.hpp"

namespace helix::workspace {

inline constexpr std::size_t kMaxListedTests = 200;
inline constexpr std::size_t kMaxListedPlaces = 20;
inline constexpr std::size_t kMaxEvidenceBytes = 12'000;

/// The first `kMaxListedTests` names of some tests, and how many there are in all.
struct TestList {
  std::vector<std::string> names;
  std::int64_t count = 0;

  void add(const std::string& name) {
    if (names.size() < kMaxListedTests) names.push_back(name);
    ++count;
  }
  bool empty() const { return count == 0; }
  /// `a, b, c and 4 more`, on one line.
  std::string text() const;

  HELIX_FIELDS(names, count)
};

enum class BaselineState {
  ready,       ///< tests ran, or failed to build or load for a reason that a change could mend
  no_tests,    ///< a mission can go on, but only tests that it writes can prove anything
  cannot_run,  ///< a mission should stop before it spends; `reason` says why
};
constexpr auto enum_names(BaselineState) { return names("ready", "no_tests", "cannot_run"); }

/// How the tests do before any change.
struct Baseline {
  std::string commit;
  BaselineState state = BaselineState::no_tests;
  std::string reason;                 ///< one line: the counts, or why nothing ran
  std::vector<Suite> suites;          ///< with `command` and `runner` filled in
  std::vector<std::string> left_out;  ///< suites that were discovered and cannot run, each with why
  std::int64_t passed = 0;
  std::int64_t skipped = 0;
  TestList failing;
  TestList flaky;
  TestList could_not_run;
  std::vector<std::string> failing_checks;
  std::string output;  ///< what the failures printed
  std::int64_t elapsed_ms = 0;
  bool cached = false;

  HELIX_FIELDS(commit, state, reason, suites, left_out, passed, skipped, failing, flaky, could_not_run,
               failing_checks, output, elapsed_ms, cached)
};

enum class Proof { existing, user_named, model_written };
constexpr auto enum_names(Proof) { return names("existing", "user_named", "model_written"); }

/// Who asks for which targets. The user's come first, then the plan's; with neither, the targets are
/// the tests that fail on the base. A name is a test's, an unambiguous end of one, or a file or class.
struct TargetRequest {
  std::vector<std::string> must_pass;  ///< `--must-pass`
  std::vector<std::string> checks;     ///< `--check`
  /// A plan's `must_pass`. An empty list means no targets; a name that no test has is one to be written.
  std::optional<std::vector<std::string>> planned;
};

/// What a change has to turn from failing to passing.
struct Targets {
  Proof proof = Proof::existing;
  std::vector<std::string> tests;      ///< each fails on the base, or stands for tests that do
  bool every_failure = false;          ///< all that fail on the base, of which `tests` lists the first
  std::vector<std::string> unwritten;  ///< tests that the change has to add
  std::vector<std::string> checks;     ///< commands that have to succeed
  std::vector<std::string> guards;     ///< commands that succeed on the base, and have to go on doing so
  std::vector<std::string> notes;      ///< on names that prove nothing: they pass already, or are flaky

  bool empty() const { return tests.empty() && unwritten.empty() && checks.empty(); }

  HELIX_FIELDS(proof, tests, every_failure, unwritten, checks, guards, notes)
};

/// The median of a few runs. Lower is better.
struct BenchmarkResult {
  double before = 0;
  double after = 0;
  std::string unit;  ///< `s` for the command's own time; empty for a number that it printed

  HELIX_FIELDS(before, after, unit)
};

/// What a judge is told besides the targets.
struct Inquiry {
  std::string goal;       ///< what the change is meant to do; empty if nobody has said
  bool explains = false;  ///< spend further runs on what no test executes or needs

  HELIX_FIELDS(goal, explains)
};

/// A candidate that is not accepted is `failed`, which a check calls `refused`. Only a mission of several
/// phases is `partial`.
enum class Verdict { verified, tested, unverified, partial, failed, refused };
constexpr auto enum_names(Verdict) {
  return names("verified", "tested", "unverified", "partial", "failed", "refused");
}

struct Validation {
  Verdict verdict = Verdict::failed;
  std::optional<Proof> proof;          ///< only when `verified` or `tested`
  std::optional<UnverifiedKind> kind;  ///< only when `unverified`
  std::string reason;                  ///< one line
  std::string output;                  ///< of a refusal: what failed, to tell the next attempt
  std::int64_t passed = 0;
  TestList fixed;  ///< tests and checks that fail on the base and pass now
  TestList regressed;
  TestList vanished;
  TestList skipped;  ///< passed on the base
  TestList flaky;
  TestList still_failing;
  TestList could_not_run;
  std::vector<Doubt> doubts;
  std::vector<Expectation> expectations;  ///< that it rewrites in existing tests
  bool traced = false;                    ///< it is known which changed lines the tests execute
  std::vector<LineRange> unexecuted;
  std::vector<LineRange> unneeded;  ///< hunks without which the proving tests and their neighbours pass
  std::vector<std::string> notes;   ///< for the report, a line each
  std::optional<BenchmarkResult> benchmark;
  std::int64_t elapsed_ms = 0;

  bool accepted() const { return verdict != Verdict::failed && verdict != Verdict::refused; }

  HELIX_FIELDS(verdict, proof, kind, reason, output, passed, fixed, regressed, vanished, skipped, flaky,
               still_failing, could_not_run, doubts, expectations, traced, unexecuted, unneeded, notes,
               benchmark, elapsed_ms)
};

}  // namespace helix::workspace
