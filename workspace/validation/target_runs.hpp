#pragma once

#include "workspace/validation/goal.hpp"
#include "workspace/validation/review.hpp"

namespace helix::workspace::validation {

/// Thrown by the rule that a change breaks. It never leaves `judge`.
struct Refusal {
  explicit Refusal(const std::string& why, std::string what_failed = "");
  /// The reason goes on to name the tests.
  Refusal(const std::string& why, const Tests& tests);

  std::string reason;
  std::string output;
};

/// The runs that show whether targets pass, and whether that can be believed. All that it is given must
/// outlive it.
class TargetRuns {
 public:
  TargetRuns(Site& site, const Reference& base, const Targets& targets, const Review& review)
      : site_(site), base_(base), targets_(targets), review_(review), goal_(base, targets) {}

  const Goal& goal() const { return goal_; }

  /// The target tests and checks that do not pass.
  Tests missed(const Snapshot& snapshot);
  /// The target tests and checks that pass although the code is the base's.
  Tests passing_on_control();
  Tests failing_checks(const Snapshot& snapshot, const std::vector<std::string>& commands);

  /// Runs `only`, with canaries beside `hosts`. Refuses the change if they show that results are forged.
  Results run_guarded(const Snapshot& snapshot, const Tests& only, const Tests& hosts);
  /// Whether a run has shown that tests can still fail.
  bool canary_failed() const { return canary_failed_; }
  /// Refuses the change if a run wrote to test files that the baseline's did not.
  void require_tests_unwritten(const Results& results) const;

  /// Breaks the changed files and runs the tests of `only`, or all. If they do not notice, says so.
  std::optional<std::string> blindness(const Tests& only);

 private:
  Site& site_;
  const Reference& base_;
  const Targets& targets_;
  const Review& review_;
  const Goal goal_;
  bool canary_failed_ = false;
};

}  // namespace helix::workspace::validation
