#pragma once

/// One money budget covers a run and all its descendants. Money is set aside before a call and settled
/// after it. A reservation that a crash or the run's end leaves open counts as spent.

#include "actors/run/run_core.hpp"
#include "clients/models/model.hpp"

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

// How every model call is paid for, whether an agent, a bidder or a planner makes it: reserve the most that
// it could cost, make it within that allowance, and settle.

/// A call that is about to be made.
struct CallSize {
  std::int64_t counted_tokens = 0;  ///< of the part of the prompt that its provider has counted before
  std::size_t uncounted_bytes = 0;  ///< of the rest
  std::int64_t max_output_tokens = 0;
  std::size_t replies_so_far = 0;
};

/// What a call may use. Both limits go into its request.
struct Allowance {
  std::int64_t max_output_tokens = 0;
  std::optional<double> usd;  ///< absent for a model with no price
  std::uint64_t reservation = 0;
};

/// Whether a model has no price. Its calls need no `reserve_call` until its provider states a cost.
bool is_free(const clients::Model& model);

/// Sets aside what the call could cost, with a lower cap on its reply if less is left. It gives none, or
/// throws, as `reserve` does.
std::optional<Allowance> reserve_call(RunCore& run, Tree& tree, const clients::Model& model,
                                      const CallSize& size);

/// What a call is charged whose provider claims this: never more than its reservation, or, for a model with
/// no price, than is left of the budget.
double charge_for(RunCore& run, const Allowance& allowance, double claimed_usd);

/// Charges that, frees the rest of the reservation, and disputes any excess.
void settle_call(RunCore& run, const Allowance& allowance, double claimed_usd);

}  // namespace helix::actors
