#include "sim/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "sim/bids.hpp"

namespace helix::sim {
namespace {

constexpr double kOrdinaryConfidence = 0.6;
/// Certainty is read as this far from it.
constexpr double kLeastDoubt = 0.03;

template <class Key>
std::size_t position_of(std::map<Key, std::size_t>& positions, const Key& key) {
  return positions.try_emplace(key, positions.size()).first->second;
}

template <class Key>
std::optional<std::size_t> find_in(const std::map<Key, std::size_t>& positions, const Key& key) {
  const auto found = positions.find(key);
  return found == positions.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

double confidence_term(std::optional<double> confidence) {
  if (!confidence) return 0;
  return normal_quantile(std::clamp(*confidence, kLeastDoubt, 1 - kLeastDoubt)) -
         normal_quantile(kOrdinaryConfidence);
}

std::optional<double> StrategyEvidence::stated(Response response) const {
  const double figure = (response == kLogCost ? offer.expected_cost_usd : offer.expected_seconds).value_or(0);
  return figure > 0 ? std::optional(std::log(figure)) : std::nullopt;
}

std::optional<double> StrategyEvidence::known(Response response) const {
  if (stated(response) || count[response] == 0) return stated(response);
  return sum[response] / count[response];
}

bool StrategyEvidence::is_free() const {
  return !known(kLogCost) && (offer.expected_cost_usd || count[kMargin] > 0);
}

std::size_t OutcomesByTask::enrol(const Candidate& offer) {
  const std::size_t position = position_of(strategy_positions_, offer.strategy);
  if (position == strategies.size()) strategies.emplace_back().offer = offer;
  // A bid is for one task, and this record serves them all.
  strategies[position].offer.bid.reset();
  return position;
}

std::size_t OutcomesByTask::add(const AttemptOutcome& outcome) {
  Observation seen{.strategy = enrol({.strategy = outcome.strategy}),
                   .pairing = position_of(pairing_positions_, {outcome.strategy, outcome.repo}),
                   .order = outcome.order,
                   .accepted = outcome.accepted,
                   .confidence = confidence_term(outcome.confidence)};
  StrategyEvidence& strategy = strategies[seen.strategy];
  const auto measure = [&](Response response, double value) {
    seen.value[response] = value;
    seen.weight[response] = 1;
    strategy.sum[response] += value;
    ++strategy.count[response];
  };
  measure(kMargin, 0);
  if (outcome.cost_usd > 0) measure(kLogCost, std::log(outcome.cost_usd));
  if (outcome.seconds > 0) measure(kLogSeconds, std::log(outcome.seconds));

  const std::size_t position = position_of(task_positions_, outcome.task);
  if (position == tasks.size()) tasks.push_back({.repo = position_of(repo_positions_, outcome.repo)});
  TaskEvidence& task = tasks[position];

  double fresh = 1;
  for (const Observation& earlier : task.observations) {
    if (earlier.accepted || earlier.order >= seen.order) continue;
    fresh *= 1 - repeat_chance(strategies[earlier.strategy].offer, strategy.offer);
  }
  seen.if_able = outcome.accepted ? std::lerp(outcome.false_accept, 1.0, fresh) : 1 - fresh;
  seen.if_unable = outcome.accepted ? outcome.false_accept : 1;
  task.observations.push_back(seen);
  return seen.strategy;
}

std::optional<std::size_t> OutcomesByTask::find_task(const std::string& name) const {
  return find_in(task_positions_, name);
}

std::optional<std::size_t> OutcomesByTask::find_repo(const std::string& name) const {
  return find_in(repo_positions_, name);
}

std::optional<std::size_t> OutcomesByTask::find_pairing(const std::string& strategy,
                                                        const std::string& repo) const {
  return find_in(pairing_positions_, {strategy, repo});
}

}  // namespace helix::sim
