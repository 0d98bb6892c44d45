#pragma once

/// The selector: which strategies to try, in what order, and when to stop. Pure functions, safe on any
/// thread; the same arguments give the same answer. docs/market.md explains the method.

#include <cstddef>
#include <span>

#include "protocol/market.hpp"

namespace helix::sim {

/// The model learns from the latest tasks that together have at most this many outcomes.
inline constexpr std::size_t kMaxOutcomes = 8192;

/// A plan looks this many attempts ahead. Deciding again after each failure looks further.
inline constexpr std::size_t kMaxPlanLength = 8;

/// Fits the outcome model to `history` (oldest first) and picks the plan with the best
/// `value x P(success) - cost`. Outcomes of the situation's own task are ignored in favour of its
/// `failures`. Call it again after each failure. It computes for tens of milliseconds, and about
/// a hundred at `kMaxOutcomes`.
Selection decide(std::span<const AttemptOutcome> history, const Situation& situation);

/// A first guess at `Candidate::expected_cost_usd` from a model's list prices per million tokens.
constexpr double cost_from_list_price(double input_usd, double output_usd) {
  // About twenty calls over a growing conversation, most of it read from the provider's cache.
  return 0.08 * input_usd + 0.008 * output_usd;
}

}  // namespace helix::sim
