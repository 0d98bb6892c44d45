#include "actors/run/budget.hpp"

namespace helix::actors {
namespace {

void spend(RunCore& run, Reservation reservation, double cost_usd) {
  run.with_tree([&run, reservation, cost_usd](Tree& tree) {
    // Sums of fractions leave dust, which must not pass for an open reservation.
    constexpr double kDustUsd = 1e-9;
    Account account = account_of(tree.rows(), run.record());
    account.reserved_usd -= reservation.usd;
    if (account.reserved_usd < kDustUsd) account.reserved_usd = 0;
    account.spent_usd += cost_usd;
    storage::put(tree.rows(), account, &account);
  });
  run.emit(BudgetSettled{reservation.id, cost_usd});
}

}  // namespace

Account account_of(const storage::Reader& rows, const Run& run) {
  return storage::require<Account>(rows, run.top_run_id());
}

std::optional<Reservation> reserve(RunCore& run, Tree& tree, double wanted_usd, double least_usd) {
  const Account before = account_of(tree.rows(), run.record());
  if (before.limit_usd - before.spent_usd - before.disputed_usd < least_usd) {
    fail(ErrorKind::budget_exhausted,
         "the budget of ${:g} cannot cover the next call, which may cost ${:.4g}; ${:.4g} is spent{}",
         before.limit_usd, least_usd, before.spent_usd,
         before.disputed_usd > 0
             ? fmt::format(", and the provider claims ${:.4g} more, so check its usd_per_mtok",
                           before.disputed_usd)
             : "");
  }
  if (before.available_usd() < least_usd) return std::nullopt;
  const double usd = std::min(wanted_usd, before.available_usd());
  run.emit(BudgetReserved{usd});
  Account after = before;
  after.reserved_usd += usd;
  storage::put(tree.rows(), after, &before);
  return Reservation{run.log().head().seq, usd};
}

void settle(RunCore& run, std::uint64_t reservation, double cost_usd) {
  const auto open = run.log().reservations().find(reservation);
  if (open != run.log().reservations().end()) spend(run, {reservation, open->second}, cost_usd);
}

void charge(RunCore& run, double cost_usd) { spend(run, {}, cost_usd); }

void dispute(RunCore& run, double claimed_usd, double charged_usd) {
  run.with_tree([&run, excess_usd = claimed_usd - charged_usd](Tree& tree) {
    Account account = account_of(tree.rows(), run.record());
    // Beyond the limit its size changes nothing, and sums of absurd claims must stay finite.
    constexpr double kMostDisputedUsd = 1e15;
    account.disputed_usd = std::min(account.disputed_usd + excess_usd, kMostDisputedUsd);
    storage::put(tree.rows(), account, &account);
  });
  run.emit(BudgetDisputed{claimed_usd, charged_usd});
}

}  // namespace helix::actors
