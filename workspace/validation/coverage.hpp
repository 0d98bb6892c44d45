#pragma once

/// Evidence for the reader, which refuses nothing: what the tests execute of a change, and what they need.

#include "workspace/validation/review.hpp"

namespace helix::workspace::validation {

struct Execution {
  bool executes_some = false;
  std::vector<LineRange> missed;
};

/// Puts a mark before each changed statement, and runs `likeliest`; then, if some are missed, every test.
/// Nothing if no statement can be marked, or if tests that pass in `delivered` fail with the marks.
std::optional<Execution> trace_changed_lines(Site& site, const Review& review, const Results& delivered,
                                             const Tests& likeliest);

/// Undoes each hunk of the code in turn, for a minute at most. Those without which `tests` still pass go in
/// `figures.unneeded`, and a note says how many were not tried.
void find_unneeded_hunks(Site& site, const Review& review, const Tests& tests, Validation& figures);

}  // namespace helix::workspace::validation
