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

}  // namespace helix::workspace::validation
