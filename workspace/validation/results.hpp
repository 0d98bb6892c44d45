#pragma once

/// The outcome of every test in a run.

#include <algorithm>
#include <set>

#include "protocol/validation.hpp"

namespace helix::workspace::validation {

inline constexpr std::size_t kMaxMessageBytes = 4000;
inline constexpr std::size_t kMaxReasonBytes = 600;

enum class Outcome {
  passed,
  failed,
  skipped,
  errored,     ///< its set-up failed, or it did not finish in time
  unloadable,  ///< a file, package or suite that did not build or load; it stands for the tests in it
  not_run,     ///< the run ended before its turn
  empty,       ///< a package that builds, and has no tests
};
constexpr auto enum_names(Outcome) {
  return names("passed", "failed", "skipped", "errored", "unloadable", "not_run", "empty");
}

struct TestResult {
  std::string name;
  Outcome outcome = Outcome::not_run;
  std::string message;
  std::string file;       ///< from the repository's root, where the runner tells
  std::string selector;   ///< how to ask the runner for this test; empty if only a whole run has it
  std::size_t suite = 0;  ///< a position in the list of suites
  bool is_suite = false;  ///< not a test, but how the suite's command ended
  std::string overrun;    ///< the limit of the sandbox that stopped its run before it could pass, if one did

  bool passed() const { return outcome == Outcome::passed; }
  /// Passing later is a change for the better.
  bool is_failure() const {
    return outcome == Outcome::failed || outcome == Outcome::errored || outcome == Outcome::unloadable;
  }
  /// Whether `test` lies in this suite, file, package or class.
  bool covers(const TestResult& test) const;

  HELIX_FIELDS(name, outcome, message, file, selector, suite, is_suite, overrun)
};
using Tests = std::vector<TestResult>;

/// How one suite's command went.
struct SuiteRun {
  bool runner_started = false;
  bool timed_out = false;
  int exit_code = 0;
  std::int64_t elapsed_ms = 0;
  std::string output;
  std::string overrun;  ///< the limit of the sandbox that stopped it, if one did

  HELIX_FIELDS(runner_started, timed_out, exit_code, elapsed_ms, output, overrun)
};

struct Results {
  std::map<std::string, TestResult> tests;
  std::vector<SuiteRun> suites;
  std::vector<std::string> rewritten;  ///< test files that were written to during the run

  /// Null if the run has no such test.
  const TestResult* find(const std::string& name) const;
  bool passed(const std::string& name) const;
  bool timed_out() const;
  /// The unloadable file, package or suite that holds `test`, or null.
  const TestResult* blocker_of(const TestResult& test) const;
  /// What became of a test of another run: its own result, else its blocker's, else `not_run`.
  TestResult fate_of(const TestResult& test) const;
  Tests where(const std::function<bool(const TestResult&)>& wanted) const;
  /// The tests that a person means by `name`: the one so named, else those in the file or class so
  /// named, else those whose names end in it.
  Tests named(const std::string& name) const;

  HELIX_FIELDS(tests, suites, rewritten)
};

/// Whether `name` starts with `group` and a separator, as a test's does with its file's or class's.
bool is_within(std::string_view group, std::string_view name);

TestList list_of(const Tests& tests);
/// The tests of `all` whose names `some` lacks.
Tests without(Tests all, const Tests& some);
/// The tests of `first`, then those of `second` that it lacks.
Tests both(Tests first, const Tests& second);

/// The names and messages of some tests, in at most about `kMaxEvidenceBytes`.
std::string evidence(const Tests& tests);

/// A clause that names the limit which stopped the tests' run; empty if none did.
std::string overrun_clause(const Tests& tests);

}  // namespace helix::workspace::validation
