#pragma once

/// All that is known of a change: plain values, which `gather_evidence` fills in and `decide` reads. What was
/// not looked into is empty.

#include "workspace/validation/results.hpp"
#include "workspace/validation/test_edits.hpp"

namespace helix::workspace::validation {

/// What the change's text shows.
struct Reading {
  bool is_empty = false;
  bool changes_code = true;  ///< and not only tests, documents and comments
  TestList protected_paths;
  TestEdits tests;
  std::vector<Doubt> doubts;
  std::vector<Doubt> proof_doubts;  ///< these matter only if tests seem to prove it
  std::optional<Doubt> exit_doubt;  ///< and this, only where an early exit would go unseen
};

/// Signs that the results are not the tests' own.
struct Tampering {
  bool canary_passed = false;
  bool canary_unreported = false;
  TestList rewritten;  ///< test files that were written to as they ran

  bool any() const { return canary_passed || canary_unreported || !rewritten.empty(); }
};

/// What became of the tests and commands that the change had to turn from failing to passing.
struct TargetEvidence {
  bool given = false;
  Proof proof = Proof::existing;
  Tests missed;               ///< on the new code with the base's tests
  std::string blindness;      ///< why they may not have seen the new code at all
  Tests missed_as_delivered;  ///< looked at only if some were `missed`
  Tests pass_without_code;    ///< on the base's code with the change's tests
  Tests missed_in_suite;      ///< they pass alone, and fail when the whole suite runs
  Tests flaky;
  Tests failing_checks;                ///< when run again, as delivered
  std::vector<std::string> unwritten;  ///< planned tests that it does not add
};

/// How the tests of the base fare.
struct RegressionEvidence {
  Tests broken;  ///< they passed, and as the base has them they fail on the new code

  // On the tree as it is delivered.
  Tests failing;
  bool only_new_tests_fail = false;
  Tests skipped;
  Tests vanished;
  bool target_vanished = false;
  Tests updated;         ///< broken, and as the change has them they pass on its code and fail on the base's
  Tests loosened;        ///< broken, and as the change has them they pass on both
  Tests hidden;          ///< they failed and would still, but for its edits to the tests
  Tests failing_suites;  ///< commands that fail although their tests pass
};

struct ProofEvidence {
  bool has_tests = true;
  Tests independent;  ///< the base's tests, or the user's commands: they failed, and pass on the new code
  Tests added;        ///< new tests that pass
  Tests own;          ///< tests as the change has them, which fail on the base's code and pass on its own
  bool sees_exits = false;  ///< the tests that should run were known, and a canary ran with them
};

/// A check of `.helix.toml` that is worse off.
struct WorseCheck {
  std::string command;
  bool passed_before = false;
  std::string complaints;
};

struct BenchmarkEvidence {
  std::optional<std::string> failure;  ///< what it printed, if it runs on the base and not on the change
  bool is_slower = false;
};

struct Evidence {
  Reading reading;
  Tampering tampering;
  TargetEvidence targets;
  RegressionEvidence regressions;
  ProofEvidence proof;
  std::optional<WorseCheck> worse_check;
  Tests failing_guards;
  BenchmarkEvidence benchmark;
  bool executes_some =
      false;  ///< the tests execute a changed line; `figures.unexecuted` has those that they miss
  /// What is for the reader: counts, lists, notes and the benchmark's result. `decide` adds the rest.
  Validation figures;
};

/// The verdict rules. It is pure. More evidence never undoes a refusal, so gathering can stop at the first.
Validation decide(const Evidence& evidence);

}  // namespace helix::workspace::validation
