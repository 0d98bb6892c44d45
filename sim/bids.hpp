#pragma once

/// How alike bids are, and what follows from that.

#include <span>
#include <string>
#include <vector>

#include "protocol/market.hpp"

namespace helix::sim {

/// From 0, for bids with no word or file in common, to 1.
double similarity(const Bid& first, const Bid& second);

/// The candidates whose bid says what a more confident bid of the same family says. A plan never holds
/// both; like bids from different families are only discounted, since another model may succeed with
/// the same idea.
std::vector<Duplicate> duplicate_bids(std::span<const Candidate> candidates);

/// The chance that `later` fails just because it repeats the mistake for which `earlier` was refused.
double repeat_chance(const Candidate& earlier, const Candidate& later);

}  // namespace helix::sim
