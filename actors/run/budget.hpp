#pragma once

/// One money budget covers a run and all its descendants. Money is set aside before a call and settled
/// after it. A reservation that a crash or the run's end leaves open counts as spent.

#include "actors/run/run_core.hpp"

namespace helix::actors {

struct Reservation {
  std::uint64_t id = 0;
  double usd = 0;
};

/// The account of the run's top run.
Account account_of(const storage::Reader& rows, const Run& run);

/// Sets aside as much of `wanted_usd` as is left. Gives none if that is below `least_usd` while other calls
/// hold money that they may return, and throws `budget_exhausted` if it cannot be enough even then.
std::optional<Reservation> reserve(RunCore& run, Tree& tree, double wanted_usd, double least_usd);

/// Turns a reservation into what the call really cost. It does nothing for one that is no longer open.
void settle(RunCore& run, std::uint64_t reservation, double cost_usd);

/// Adds a cost that nothing was reserved for, such as one that a provider reports for a model with no price.
void charge(RunCore& run, double cost_usd);

/// Records that a provider claims more than its call was charged, and keeps the difference from being spent.
void dispute(RunCore& run, double claimed_usd, double charged_usd);

}  // namespace helix::actors
