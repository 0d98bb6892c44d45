#pragma once

#include "workspace/validation/goal.hpp"
#include "workspace/validation/review.hpp"

namespace helix::workspace::validation {

/// The runs that show whether targets pass. What shows that they cannot be believed goes in `tampering`. All
/// that it is given must outlive it.
class TargetRuns {
 public:
  TargetRuns(Site& site, const Reference& base, const Targets& targets, const Review& review,
             Tampering& tampering)
      : site_(site),
        base_(base),
        targets_(targets),
        review_(review),
        tampering_(tampering),
        goal_(base, targets) {}

  const Goal& goal() const { return goal_; }

  /// The target tests and checks that do not pass.
  Tests missed(const Snapshot& snapshot);
  /// The target tests and checks that pass although the code is the base's.
  Tests passing_on_control();
  Tests failing_checks(const Snapshot& snapshot, const std::vector<std::string>& commands);

  /// Runs `only`, with canaries beside `hosts`.
  Results run_guarded(const Snapshot& snapshot, const Tests& only, const Tests& hosts);
  /// Whether a run has shown that tests can still fail.
  bool canary_failed() const { return canary_failed_; }
  /// The test files that a run wrote to, and the baseline's did not.
  void note_rewritten_tests(const Results& results);

  /// Breaks the changed files and runs the tests of `only`, or all. If they do not notice, says so; else
  /// empty.
  std::string blindness(const Tests& only);

 private:
  Site& site_;
  const Reference& base_;
  const Targets& targets_;
  const Review& review_;
  Tampering& tampering_;
  const Goal goal_;
  bool canary_failed_ = false;
};

}  // namespace helix::workspace::validation
