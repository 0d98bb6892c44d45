#pragma once

#include "workspace/validation/reference.hpp"

namespace helix::workspace::validation {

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
