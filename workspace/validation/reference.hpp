#pragma once

#include "workspace/validation/checks.hpp"

namespace helix::workspace::validation {

/// A baseline in full: what every candidate is compared with. It is too large for the journal.
struct Reference {
  Baseline summary;
  Results results;
  std::vector<std::string> flaky;  ///< in order
  std::vector<CheckRun> checks;

  bool is_flaky(const std::string& name) const { return std::ranges::binary_search(flaky, name); }
  /// The tests that fail. Only if there are none, those that cannot load or finish: beside real failures
  /// they more likely lack something on this machine.
  Tests failures() const;

  HELIX_FIELDS(summary, results, flaky, checks)
};

/// The baseline of a commit: from the cache in the mirror's folder, or else run now and put there.
Reference reference_of(const Project& project, const std::string& commit, const std::stop_token& stop);

/// The tests of a whole run that are worse off than on the base: they passed and now do not, or they
/// fail and were not known to.
Tests worse_than_base(const Reference& base, const Results& results);

struct Regressions {
  Tests broken;  ///< with what became of each
  Tests flaky;
};

/// Of the `suspects` of a run on `snapshot`, finds those that the change is to blame for: they fail
/// there every time, and on the base they do not.
Regressions confirm_regressions(Site& site, const Reference& base, const Snapshot& snapshot,
                                const Tests& suspects);

}  // namespace helix::workspace::validation
