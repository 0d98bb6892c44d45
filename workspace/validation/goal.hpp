#pragma once

#include "workspace/validation/reference.hpp"

namespace helix::workspace::validation {

/// Turns names into targets, and runs the user's checks on the base to see that they fail.
Targets choose_targets(Site& site, const Reference& base, const TargetRequest& request);

/// The target tests, spelled out against the baseline, which must outlive this.
class Goal {
 public:
  Goal(const Reference& base, const Targets& targets);

  bool has_tests() const { return !selection_.empty(); }
  /// What to run in order to learn about the targets.
  const Tests& selection() const { return selection_; }
  /// That, and the passing tests of the same files, on which a target may depend.
  Tests selection_with_neighbours() const;

  /// The targets that do not pass in a run.
  Tests missed(const Results& results) const;
  /// The tests that pass in a run and are targets, or lie in one.
  Tests reached(const Results& results) const;

 private:
  /// What a run says of each target.
  Tests fates(const Results& results) const;
  void add_fates_within(const TestResult& group, const Results& results, Tests& fates) const;

  const Reference& base_;
  Tests failing_;
  std::vector<std::string> hidden_;  ///< names of tests in files that do not load on the base
  Tests selection_;
};

}  // namespace helix::workspace::validation
