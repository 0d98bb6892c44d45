#include "actors/run/budget.hpp"

#include "clients/models/catalog.hpp"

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

namespace {

/// A call that cannot afford this long a reply is not worth making.
constexpr std::int64_t kLeastOutputTokens = 1024;
/// The same sum, added up in another order, may differ by this much.
constexpr double kRoundingUsd = 1e-9;

/// However the provider's cache treats them.
double most_for_prompt(std::int64_t tokens, const Price& price) {
  return std::max({clients::cost_of({.input_tokens = tokens}, price),
                   clients::cost_of({.cache_read_tokens = tokens}, price),
                   clients::cost_of({.cache_write_tokens = tokens}, price)});
}

bool has_price(const Price& price) { return price.output > 0 || most_for_prompt(1, price) > 0; }

}  // namespace

bool is_free(const clients::Model& model) { return !has_price(model.traits().price); }

std::optional<Allowance> reserve_call(RunCore& run, Tree& tree, const clients::Model& model,
                                      const CallSize& size) {
  const Price& price = model.traits().price;
  // No token is shorter than a byte, so this bounds the prompt from above.
  const double prompt_usd =
      most_for_prompt(size.counted_tokens + static_cast<std::int64_t>(size.uncounted_bytes), price);
  const auto cost_with = [&](std::int64_t output) {
    return std::max(prompt_usd + clients::cost_of({.output_tokens = output}, price),
                    model.fixed_cost_usd(size.replies_so_far));
  };
  const std::int64_t cap = size.max_output_tokens;
  const auto reserved = reserve(run, tree, cost_with(cap), cost_with(std::min(cap, kLeastOutputTokens)));
  if (!reserved) return std::nullopt;
  const auto affordable = reserved->usd >= cost_with(cap)
                              ? cap
                              : static_cast<std::int64_t>((reserved->usd - prompt_usd) / price.output * 1e6);
  return Allowance{affordable, has_price(price) ? std::optional(reserved->usd) : std::nullopt, reserved->id};
}

double charge_for(RunCore& run, const Allowance& allowance, double claimed_usd) {
  if (claimed_usd <= 0) return 0;
  if (allowance.usd) return std::min(claimed_usd, *allowance.usd);
  return std::clamp(account_of(run.transaction().batch(), run.record()).available_usd(), 0.0, claimed_usd);
}

void settle_call(RunCore& run, const Allowance& allowance, double claimed_usd) {
  const double charged_usd = charge_for(run, allowance, claimed_usd);
  if (claimed_usd > charged_usd + kRoundingUsd) dispute(run, claimed_usd, charged_usd);
  if (allowance.reservation != 0) return settle(run, allowance.reservation, charged_usd);
  if (charged_usd > 0) charge(run, charged_usd);
}

}  // namespace helix::actors
