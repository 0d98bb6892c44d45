#include "sim/worlds.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "sim/lanes.hpp"

namespace helix::sim {
namespace {

/// The benefit of the doubt for a strategy never tried, in prior standard deviations.
constexpr double kHope = 1;
/// How many attempts halve the variance of a skill, and of a cost. A cost is a far sharper signal.
constexpr double kAttemptsToLearnSkill = 8;
constexpr double kAttemptsToLearnCost = 0.25;
/// The most that the hopeful view lets a wholly unknown cost be, as a share of the value. Otherwise a few
/// dear strategies would keep the rest from ever being tried.
constexpr double kHopedCostShare = 0.1;
/// Attempts have ceilings, so the tail of their cost and time ends somewhere.
constexpr double kMaxEffortNoise = 4;
/// Steps that the chain over a task's traits takes before its first world.
constexpr std::size_t kSettlingSteps = 16;

/// A distribution's values at evenly spaced chances, in order.
PerWorld quantiles_of(auto quantile) {
  PerWorld values;
  for (std::size_t i = 0; i < kWorlds; ++i) {
    values[i] = static_cast<float>(quantile((static_cast<double>(i) + 0.5) / kWorlds));
  }
  return values;
}

/// The noise of a cost or time in every world. It is one shuffled table, read from a random place, so
/// every candidate meets exactly as much bad luck as every other.
const float* effort_noise(Random& random) {
  static const std::vector<float> twice = [] {
    PerWorld noise = quantiles_of([](double chance) {
      return std::clamp(quantile(boost::math::students_t(kEffortDegrees), chance), -kMaxEffortNoise,
                        kMaxEffortNoise);
    });
    Random(0).shuffle<float>(noise);
    std::vector<float> table(noise.begin(), noise.end());
    table.insert(table.end(), noise.begin(), noise.end());
    return table;
  }();
  return &twice[random.below(kWorlds)];
}

Traits typical_task(const Parameters& parameters, std::optional<std::size_t> repo, Random& random) {
  if (repo && *repo < parameters.repos.size()) return parameters.repos[*repo];
  Traits traits;
  for (double& trait : traits) trait = kRepoSpread * random.normal();
  return traits;
}

/// Fills `values` with one normal draw from each of as many equally likely ranges, in random order.
void spread_evenly(std::span<float> values, Normal normal, Random& random) {
  static const PerWorld standard = quantiles_of(normal_quantile);
  const std::size_t range = kWorlds / values.size();
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(normal.mean + normal.sd * standard[i * range + random.below(range)]);
  }
  random.shuffle(values);
}

double hope(const StrategyEvidence& strategy, Response response) {
  const double spread = kHope * kPriors[response][kLevel].spread;
  const double attempts = strategy.count[response];
  if (response == kMargin) return spread / std::sqrt(1 + attempts / kAttemptsToLearnSkill);
  if (response == kLogSeconds) return 0;
  const double doubt = strategy.doubt(response);
  return -spread * doubt / std::sqrt(1 + doubt * doubt * attempts / kAttemptsToLearnCost);
}

/// One response of one candidate under one draw of the parameters.
struct Line {
  float level = 0;
  std::array<float, kTraits> loadings{};
  float noise = 0;
};
using Lines = std::array<Line, kDraws>;

/// A candidate's `Lines` for one response.
Lines lines_of(const OutcomeModel& model, const Situation& situation, const Candidate& candidate,
               Response response, Outlook view, Random& random) {
  const std::size_t position = model.evidence().position(candidate.strategy);
  const StrategyEvidence& strategy = model.evidence().strategies[position];
  const auto pairing = model.evidence().find_pairing(candidate.strategy, situation.repo).value_or(SIZE_MAX);
  const double confidence = candidate.bid ? confidence_term(candidate.bid->confidence) : 0;

  std::array<float, kDraws> shifts{};
  double ceiling = HUGE_VAL;
  if (view == Outlook::hopeful) {
    shifts.fill(static_cast<float>(hope(strategy, response)));
    if (response == kLogCost && !strategy.known(response))
      ceiling = std::log(kHopedCostShare * situation.value_usd);
  } else if (strategy.count[response] == 0) {
    spread_evenly(shifts, {0, strategy.doubt(response) * kPriors[response][kLevel].spread}, random);
  }

  Lines lines;
  for (std::size_t draw = 0; draw < kDraws; ++draw) {
    const Parameters& parameters = model.draws()[draw];
    const Terms& coefficients = parameters.strategies[position].coefficients[response];
    double level =
        std::min(coefficients[kLevel] + coefficients[kConfidence] * confidence + shifts[draw], ceiling);
    double scale = 1;
    // A margin's luck is integrated out, and so is an affinity that was never seen.
    if (response != kMargin) {
      lines[draw].noise = static_cast<float>(parameters.strategies[position].noise[response]);
    } else if (pairing < parameters.affinities.size()) {
      level += parameters.affinities[pairing][0];
    } else {
      scale = 1 / std::hypot(1, parameters.affinity_spread);
    }
    lines[draw].level = static_cast<float>(scale * level);
    for (std::size_t trait = 0; trait < kTraits; ++trait) {
      lines[draw].loadings[trait] = static_cast<float>(scale * coefficients[kFirstTrait + trait]);
    }
  }
  return lines;
}

HELIX_VECTORISED void evaluate(const Lines& lines, const TaskWorlds& task, const float* noise, bool is_margin,
                               PerWorld& __restrict out) {
  for (std::size_t draw = 0; draw < kDraws; ++draw) {
    const Line line = lines[draw];
    for (std::size_t i = 0; i < kWorldsPerDraw; ++i) {
      const std::size_t world = draw * kWorldsPerDraw + i;
      float sum = line.level + line.noise * noise[world];
      for (std::size_t trait = 0; trait < kTraits; ++trait)
        sum += line.loadings[trait] * task.traits[trait][world];
      out[world] = sum;
    }
  }
  if (is_margin) {
    for (std::size_t world = 0; world < kWorlds; ++world)
      out[world] = task.possible[world] * quick_normal_cdf(out[world]);
  } else {
    for (float& value : out) value = quick_exp(value);
  }
}

}  // namespace

TaskWorlds imagine_task(const OutcomeModel& model, const Situation& situation) {
  Random random(situation.seed, "task");
  const auto repo = model.evidence().find_repo(situation.repo);
  const auto position = model.evidence().find_task(situation.task);
  TaskEvidence task = position ? model.evidence().tasks[*position] : TaskEvidence{};
  TaskWorlds worlds;
  for (std::size_t first = 0; const Parameters& parameters : model.draws()) {
    const Traits typical = typical_task(parameters, repo, random);
    if (position) {
      for (std::size_t step = 0; first == 0 && step < kSettlingSteps; ++step) {
        redraw_task(task, typical, parameters, random);
      }
      for (std::size_t world = first; world < first + kWorldsPerDraw; ++world) {
        redraw_task(task, typical, parameters, random);
        for (std::size_t trait = 0; trait < kTraits; ++trait) {
          worlds.traits[trait][world] = static_cast<float>(task.traits[trait]);
        }
        worlds.possible[world] = task.possible ? 1 : 0;
      }
    } else {
      for (std::size_t trait = 0; trait < kTraits; ++trait) {
        spread_evenly({&worlds.traits[trait][first], kWorldsPerDraw}, {typical[trait], 1}, random);
      }
      const double impossible = parameters.impossible_share * kWorldsPerDraw - random.uniform();
      for (std::size_t i = 0; i < kWorldsPerDraw; ++i)
        worlds.possible[first + i] = static_cast<double>(i) < impossible ? 0 : 1;
    }
    first += kWorldsPerDraw;
  }
  return worlds;
}

std::vector<AttemptWorlds> imagine_attempts(const OutcomeModel& model, const Situation& situation,
                                            const TaskWorlds& task, Outlook view) {
  std::vector<AttemptWorlds> attempts(situation.candidates.size());
  for (std::size_t index = 0; index < attempts.size(); ++index) {
    const Candidate& candidate = situation.candidates[index];
    Random random(situation.seed, candidate.strategy);
    const auto fill = [&](Response response, PerWorld& out) {
      const Lines lines = lines_of(model, situation, candidate, response, view, random);
      evaluate(lines, task, effort_noise(random), response == kMargin, out);
    };
    fill(kMargin, attempts[index].chance);
    fill(kLogSeconds, attempts[index].seconds);
    if (!model.evidence().strategy(candidate.strategy).is_free()) fill(kLogCost, attempts[index].cost_usd);
  }
  return attempts;
}

}  // namespace helix::sim
