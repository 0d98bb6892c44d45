#include "sim/rollout.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "sim/bids.hpp"
#include "sim/lanes.hpp"

namespace helix::sim {
namespace {

/// The share of a result's value that a second's wait takes: 0.2% an hour.
constexpr double kImpatience = 0.002 / 3600;
constexpr double kNoLimit = 1e30;

/// How many worlds are played side by side.
constexpr std::size_t kLanes = 128;
using Lanes = std::array<float, kLanes>;

/// A plan part-way through, in `kLanes` worlds.
struct alignas(64) Progress {
  /// The chance that an attempt has been accepted, and that a correct one has.
  Lanes ended{};
  Lanes correct{};
  /// What has been used if none has.
  Lanes spent{};
  Lanes elapsed{};
  /// What has been used on average.
  Lanes cost{};
  Lanes seconds{};
};

HELIX_VECTORISED void advance(Progress& __restrict now, const Rollouts::Step step,
                              const Rollouts::Rules rules, std::size_t first_world) {
  const float waits = step.races ? 0 : 1;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const std::size_t world = first_world + lane;
    const float price = step.attempt->cost_usd[world];
    const float chance = step.attempt->chance[world] * step.fresh;
    const float start = waits * now.elapsed[lane];
    const float finish = start + step.attempt->seconds[world];
    const float left = rules.budget_usd - now.spent[lane];
    const float open = 1 - now.ended[lane];

    const float affordable = price < left ? price : left;
    const float paid = start < rules.seconds ? affordable : 0;
    const float in_time = finish <= rules.seconds ? open : 0;
    const float judged = price <= left ? in_time : 0;
    const float stop = finish < rules.seconds ? finish : rules.seconds;
    const float elapsed = stop > now.elapsed[lane] ? stop : now.elapsed[lane];

    // A racer is paid for even when a rival wins.
    now.cost[lane] += paid * (1 - waits * now.ended[lane]);
    now.seconds[lane] += open * (elapsed - now.elapsed[lane]);
    now.correct[lane] += judged * chance;
    now.ended[lane] += judged * (chance + (1 - chance) * rules.false_accept);
    const float spent = now.spent[lane] + paid;
    now.spent[lane] = spent < rules.budget_usd ? spent : rules.budget_usd;
    now.elapsed[lane] = elapsed;
  }
}

Score play(std::span<const Rollouts::Step> steps, Rollouts::Rules rules) {
  Progress now;
  for (std::size_t first = 0; first < kWorlds; first += kLanes) {
    // The other three go on adding up.
    now.ended = now.spent = now.elapsed = {};
    for (const Rollouts::Step& step : steps) advance(now, step, rules, first);
  }
  const auto mean = [](const Lanes& sums) {
    return std::accumulate(sums.begin(), sums.end(), 0.0) / kWorlds;
  };
  return {mean(now.correct), mean(now.cost), mean(now.seconds)};
}

float limit_of(std::optional<double> limit) {
  return static_cast<float>(std::clamp(limit.value_or(kNoLimit), 0.0, kNoLimit));
}

}  // namespace

Rollouts::Rollouts(const Situation& situation, std::vector<AttemptWorlds> attempts)
    : attempts_(std::move(attempts)),
      rules_{limit_of(situation.budget_usd), limit_of(situation.seconds_left),
             static_cast<float>(situation.false_accept)},
      value_usd_(situation.value_usd) {
  const auto& candidates = situation.candidates;
  fresh_.assign(candidates.size(), 1);
  for (const Failure& failure : situation.failures) {
    const auto offer = std::ranges::find(candidates, failure.strategy, &Candidate::strategy);
    const Candidate failed{.strategy = failure.strategy,
                           .family = offer == candidates.end() ? "" : offer->family,
                           .bid = failure.bid};
    for (std::size_t i = 0; i < candidates.size(); ++i) fresh_[i] *= 1 - repeat_chance(failed, candidates[i]);
  }
  for (const Candidate& later : candidates) {
    auto& row = fresh_after_.emplace_back();
    for (const Candidate& earlier : candidates) row.push_back(1 - repeat_chance(earlier, later));
  }
}

std::vector<Rollouts::Step> Rollouts::steps_of(const Lineup& plan) const {
  std::vector<Step> steps;
  steps.reserve(plan.order.size());
  for (const std::size_t candidate : plan.order) {
    double fresh = fresh_[candidate];
    for (std::size_t i = 0; i < steps.size(); ++i) fresh *= fresh_after_[candidate][plan.order[i]];
    steps.push_back({&attempts_[candidate], static_cast<float>(fresh), steps.size() < plan.race});
  }
  return steps;
}

Score Rollouts::score(const Lineup& plan) const {
  played_ += kWorlds;
  return play(steps_of(plan), rules_);
}

double Rollouts::utility(const Lineup& plan) const {
  const Score result = score(plan);
  return value_usd_ * (result.chance - kImpatience * result.seconds) - result.cost_usd;
}

std::vector<PlanEnding> Rollouts::endings(const Lineup& plan) const {
  const std::vector<Step> steps = steps_of(plan);
  std::vector<PlanEnding> endings;
  endings.reserve(steps.size() * kWorlds);
  for (std::size_t first = 0; first < kWorlds; first += kLanes) {
    Progress now;
    Lanes counted{};
    for (std::size_t index = 0; index < steps.size(); ++index) {
      advance(now, steps[index], rules_, first);
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        const float ended = index + 1 == steps.size() ? 1 : now.ended[lane];
        endings.push_back({first + lane, ended - counted[lane], std::exchange(now.correct[lane], 0.0F),
                           now.spent[lane], now.elapsed[lane]});
        counted[lane] = ended;
      }
      if (!steps[index].races) continue;
      for (PlanEnding& raced : std::span(endings).last((index + 1) * kLanes))
        raced.cost_usd = now.spent[raced.world - first];
    }
  }
  return endings;
}

}  // namespace helix::sim
