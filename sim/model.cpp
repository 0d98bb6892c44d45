#include "sim/model.hpp"

#include <map>
#include <ranges>
#include <set>
#include <string_view>

#include "sim/market.hpp"

namespace helix::sim {
namespace {

/// Sweeps made before any draw is kept.
constexpr std::size_t kWarmUpSweeps = 48;
/// Whoever offers a strategy expects it to cost a small part of what success is worth.
constexpr double kGuessedCostShare = 0.02;

/// Tasks are kept or dropped whole: a later attempt without the failures before it would mislead.
std::set<std::string_view> latest_tasks(std::span<const AttemptOutcome> history) {
  std::map<std::string_view, std::size_t> sizes;
  for (const AttemptOutcome& outcome : history) ++sizes[outcome.task];
  std::set<std::string_view> kept;
  std::size_t total = 0;
  for (const AttemptOutcome& outcome : std::views::reverse(history)) {
    if (kept.contains(outcome.task)) continue;
    total += sizes[outcome.task];
    if (total > kMaxOutcomes) break;
    kept.insert(outcome.task);
  }
  return kept;
}

}  // namespace

OutcomeModel::OutcomeModel(std::span<const AttemptOutcome> history, const Situation& situation)
    : sampler_(kGuessedCostShare * situation.value_usd, Random(situation.seed, "fit")) {
  for (const Candidate& candidate : situation.candidates) evidence_.enrol(candidate);
  const auto kept = latest_tasks(history);
  for (const AttemptOutcome& outcome : history) {
    if (outcome.task != situation.task && kept.contains(outcome.task)) evidence_.add(outcome);
  }
  for (int order = 0; const Failure& failure : situation.failures) {
    evidence_.add({.task = situation.task,
                   .repo = situation.repo,
                   .strategy = failure.strategy,
                   .order = order++,
                   .cost_usd = failure.cost_usd,
                   .seconds = failure.seconds,
                   .confidence = failure.bid ? std::optional(failure.bid->confidence) : std::nullopt});
  }
  for (std::size_t sweep = 0; sweep < kWarmUpSweeps + kDraws; ++sweep) draw();
}

void OutcomeModel::observe(const AttemptOutcome& outcome) {
  const std::size_t strategy = evidence_.add(outcome);
  // The share of the draws that is renewed is the share of this strategy's evidence that is new.
  draws_owed_ += static_cast<double>(kDraws) / evidence_.strategies[strategy].count[kMargin];
  for (; draws_owed_ >= 1; --draws_owed_) draw();
}

void OutcomeModel::draw() {
  draws_.push_back(sampler_.sweep(evidence_));
  if (draws_.size() > kDraws) draws_.pop_front();
}

}  // namespace helix::sim
