#pragma once

#include "actors/services.hpp"

namespace helix::actors {

/// Checks a verdict and its giver against the hold, and forwards it to the run, which alone decides whether
/// the hold is still open. `review.reply` hears either way.
void forward_review(Services& services, const Review& review);

}  // namespace helix::actors
