#include "sim/sampler.hpp"

#include <algorithm>
#include <cmath>

namespace helix::sim {
namespace {

constexpr double kGuessedSeconds = 120;

Terms terms_of(const Observation& seen, const Traits& traits) {
  Terms terms{1, seen.confidence};
  std::ranges::copy(traits, terms.begin() + kFirstTrait);
  return terms;
}

double affinity_of(const Observation& seen, const Parameters& parameters) {
  return seen.pairing < parameters.affinities.size() ? parameters.affinities[seen.pairing][0] : 0;
}

/// The part of a response that the strategy's coefficients have to explain.
double own_part(const Observation& seen, std::size_t response, const Parameters& parameters) {
  return seen.value[response] - (response == kMargin ? affinity_of(seen, parameters) : 0);
}

/// Whether the task can be done at all, given its traits and the validator's answers.
bool draw_possible(const TaskEvidence& task, const Parameters& parameters, Random& random) {
  if (std::ranges::count(task.observations, 0.0, &Observation::if_unable) > 0) return true;
  double odds = (1 - parameters.impossible_share) / parameters.impossible_share;
  for (const Observation& seen : task.observations) {
    const Terms& coefficients = parameters.strategies[seen.strategy].coefficients[kMargin];
    const double able =
        normal_cdf(dot(coefficients, terms_of(seen, task.traits)) + affinity_of(seen, parameters));
    odds *= std::lerp(1.0, seen.if_able / seen.if_unable, able);
  }
  return random.uniform() > 1 / (1 + odds);
}

/// The luck in a margin, drawn to suit the validator's answer. The margin is 0 at a luck of `-expected`.
double draw_luck(const Observation& seen, double expected, Random& random) {
  // Most answers are the expected ones, so a few plain draws nearly always find one that suits.
  constexpr int kPlainTries = 4;
  for (int tries = 0; tries < kPlainTries; ++tries) {
    const double luck = random.normal();
    const double likelihood = expected + luck > 0 ? seen.if_able : seen.if_unable;
    if (likelihood == 1 || (likelihood > 0 && random.uniform() < likelihood)) return luck;
  }
  const double able = normal_cdf(expected);
  const double unable = normal_cdf(-expected);
  const bool was_able =
      random.uniform() * (able * seen.if_able + unable * seen.if_unable) < able * seen.if_able;
  return was_able ? -normal_quantile(random.uniform() * able) : normal_quantile(random.uniform() * unable);
}

/// Student's t is a normal whose precision is scaled by a gamma variable; this draws that variable.
double draw_weight(double deviation, Random& random) {
  static_assert(kEffortDegrees == 5, "a gamma variable of shape (5 + 1) / 2 is a sum of three exponentials");
  const double gamma = -std::log(random.uniform() * random.uniform() * random.uniform());
  return 2 * gamma / (kEffortDegrees + deviation * deviation);
}

}  // namespace

void redraw_task(TaskEvidence& task, const Traits& typical, const Parameters& parameters, Random& random) {
  task.possible = draw_possible(task, parameters, random);
  Regression<kTraits> posterior;
  for (std::size_t trait = 0; trait < kTraits; ++trait) posterior.prior(trait, {typical[trait], 1});
  for (Observation& seen : task.observations) {
    const StrategyParameters& strategy = parameters.strategies[seen.strategy];
    seen.weight[kMargin] = task.possible ? 1 : 0;
    for (std::size_t response = 0; response < kResponses; ++response) {
      if (seen.weight[response] == 0) continue;
      const Terms& coefficients = strategy.coefficients[response];
      Traits loadings;
      std::copy_n(coefficients.begin() + kFirstTrait, kTraits, loadings.begin());
      const double from_traits = dot(loadings, task.traits);
      double residual = own_part(seen, response, parameters) - from_traits - coefficients[kLevel] -
                        coefficients[kConfidence] * seen.confidence;
      const double sharpness = 1 / strategy.noise[response];
      if (response == kMargin) {
        const double expected = seen.value[kMargin] - residual;
        residual = draw_luck(seen, expected, random);
        seen.value[kMargin] = expected + residual;
      } else {
        seen.weight[response] = draw_weight(residual * sharpness, random);
      }
      posterior.add(loadings, from_traits + residual, seen.weight[response] * sharpness * sharpness);
    }
  }
  posterior.redraw(task.traits, random);
}

Sampler::Sampler(double guessed_cost_usd, Random random)
    : guessed_cost_usd_(guessed_cost_usd), random_(random) {
  for (std::size_t response = 0; response < kResponses; ++response) {
    for (std::size_t term = 0; term < kTerms; ++term) {
      const TermPrior& prior = kPriors[response][term];
      populations_[response][term] = {{prior.average.mean, kPriceSlopePrior.mean}, prior.spread};
    }
  }
}

const Parameters& Sampler::sweep(OutcomesByTask& evidence) {
  place_anchors(evidence);
  admit_newcomers(evidence);
  redraw_tasks(evidence);
  redraw_strategies(evidence);
  redraw_residuals(evidence);
  for (std::size_t response = 0; response < kResponses; ++response) {
    for (std::size_t term = 0; term < kTerms; ++term) redraw_population(evidence, response, term);
  }
  return now_;
}

void Sampler::place_anchors(const OutcomesByTask& evidence) {
  anchors_.resize(evidence.strategies.size());
  for (const Response response : {kLogCost, kLogSeconds}) {
    double sum = 0;
    double count = 0;
    double least = HUGE_VAL;
    for (const StrategyEvidence& strategy : evidence.strategies) {
      const auto level = strategy.known(response);
      if (!level) continue;
      sum += *level;
      ++count;
      least = std::min(least, *level);
    }
    const double usual =
        count > 0 ? sum / count : std::log(response == kLogCost ? guessed_cost_usd_ : kGuessedSeconds);
    for (std::size_t index = 0; index < anchors_.size(); ++index) {
      const StrategyEvidence& strategy = evidence.strategies[index];
      anchors_[index][response] = {.level = strategy.stated(response).value_or(usual),
                                   .doubt = strategy.doubt(response)};
      if (response != kLogCost) continue;
      // Being free says no more against a strategy than being the cheapest does.
      const double price =
          strategy.is_free() ? std::min(least, usual) : strategy.known(response).value_or(usual);
      anchors_[index][kMargin].dearness = price - usual;
    }
  }
}

void Sampler::admit_newcomers(const OutcomesByTask& evidence) {
  now_.repos.resize(evidence.repos());
  now_.affinities.resize(evidence.pairings());
  for (std::size_t index = now_.strategies.size(); index < evidence.strategies.size(); ++index) {
    const StrategyEvidence& strategy = evidence.strategies[index];
    auto& coefficients = now_.strategies.emplace_back().coefficients;
    for (std::size_t response = 0; response < kResponses; ++response) {
      for (std::size_t term = 0; term < kTerms; ++term) {
        coefficients[response][term] = expectation(index, response, term).mean;
      }
      // Starting near the answer keeps the traits from soaking up the difference.
      if (response != kMargin && strategy.count[response] > 0) {
        coefficients[response][kLevel] = strategy.sum[response] / strategy.count[response];
      }
    }
  }
}

Sampler::Anchor Sampler::anchor(std::size_t strategy, std::size_t response, std::size_t term) const {
  return term == kLevel ? anchors_[strategy][response] : Anchor{};
}

Normal Sampler::expectation(std::size_t strategy, std::size_t response, std::size_t term) const {
  const Population& population = populations_[response][term];
  const Anchor at = anchor(strategy, response, term);
  return {at.level + dot(population.line, {1, at.dearness}), at.doubt * population.spread};
}

void Sampler::redraw_tasks(OutcomesByTask& evidence) {
  std::vector<std::array<Regression<1>, kTraits>> repos(now_.repos.size());
  for (TaskEvidence& task : evidence.tasks) {
    redraw_task(task, now_.repos[task.repo], now_, random_);
    for (std::size_t trait = 0; trait < kTraits; ++trait)
      repos[task.repo][trait].add({1}, task.traits[trait], 1);
  }
  const auto possible =
      static_cast<double>(std::ranges::count(evidence.tasks, true, &TaskEvidence::possible));
  const double impossible = static_cast<double>(evidence.tasks.size()) - possible;
  now_.impossible_share = random_.beta(kGuessWorth * kImpossibleShare + impossible,
                                       kGuessWorth * (1 - kImpossibleShare) + possible);
  for (std::size_t repo = 0; repo < repos.size(); ++repo) {
    for (std::size_t trait = 0; trait < kTraits; ++trait) {
      Vector<1> typical{now_.repos[repo][trait]};
      repos[repo][trait].prior(0, {0, kRepoSpread});
      repos[repo][trait].redraw(typical, random_);
      now_.repos[repo][trait] = typical[0];
    }
  }
}

void Sampler::redraw_strategies(const OutcomesByTask& evidence) {
  std::vector<std::array<Regression<kTerms>, kResponses>> posteriors(now_.strategies.size());
  for (const TaskEvidence& task : evidence.tasks) {
    for (const Observation& seen : task.observations) {
      const Terms terms = terms_of(seen, task.traits);
      for (std::size_t response = 0; response < kResponses; ++response) {
        if (seen.weight[response] == 0) continue;
        const double noise = now_.strategies[seen.strategy].noise[response];
        posteriors[seen.strategy][response].add(terms, own_part(seen, response, now_),
                                                seen.weight[response] / (noise * noise));
      }
    }
  }
  for (std::size_t index = 0; index < posteriors.size(); ++index) {
    for (std::size_t response = 0; response < kResponses; ++response) {
      if (evidence.strategies[index].count[response] == 0) continue;
      Regression<kTerms>& posterior = posteriors[index][response];
      for (std::size_t term = 0; term < kTerms; ++term)
        posterior.prior(term, expectation(index, response, term));
      posterior.redraw(now_.strategies[index].coefficients[response], random_);
    }
  }
}

/// What the coefficients leave unexplained: the affinities in the margin, and the noise in the rest.
void Sampler::redraw_residuals(const OutcomesByTask& evidence) {
  const Scatter guess(kEffortNoise, kGuessWorth);
  std::vector<std::array<Scatter, kResponses>> noises(now_.strategies.size(), {guess, guess, guess});
  std::vector<Regression<1>> affinities(now_.affinities.size());
  for (const TaskEvidence& task : evidence.tasks) {
    for (const Observation& seen : task.observations) {
      const Terms terms = terms_of(seen, task.traits);
      const auto residual = [&](Response response) {
        return seen.value[response] - dot(now_.strategies[seen.strategy].coefficients[response], terms);
      };
      affinities[seen.pairing].add({1}, residual(kMargin), seen.weight[kMargin]);
      for (const Response response : {kLogCost, kLogSeconds}) {
        if (seen.weight[response] > 0)
          noises[seen.strategy][response].add(residual(response), seen.weight[response]);
      }
    }
  }
  for (std::size_t index = 0; index < noises.size(); ++index) {
    for (const Response response : {kLogCost, kLogSeconds}) {
      if (evidence.strategies[index].count[response] == 0) continue;
      now_.strategies[index].noise[response] = noises[index][response].draw(random_);
    }
  }
  Scatter spread(kAffinitySpread, kGuessWorth);
  for (std::size_t pairing = 0; pairing < affinities.size(); ++pairing) {
    affinities[pairing].prior(0, {0, now_.affinity_spread});
    affinities[pairing].redraw(now_.affinities[pairing], random_);
    spread.add(now_.affinities[pairing][0]);
  }
  now_.affinity_spread = spread.draw(random_);
}

void Sampler::redraw_population(const OutcomesByTask& evidence, std::size_t response, std::size_t term) {
  const TermPrior& prior = kPriors[response][term];
  Population& population = populations_[response][term];
  const auto is_measured = [&](std::size_t index) { return evidence.strategies[index].count[response] > 0; };
  Regression<2> line;
  line.prior(0, prior.average);
  line.prior(1, kPriceSlopePrior);
  for (std::size_t index = 0; index < now_.strategies.size(); ++index) {
    if (!is_measured(index)) continue;
    const Anchor at = anchor(index, response, term);
    const double sd = at.doubt * population.spread;
    line.add({1, at.dearness}, now_.strategies[index].coefficients[response][term] - at.level, 1 / (sd * sd));
  }
  line.redraw(population.line, random_);

  Scatter spread(prior.spread, kGuessWorth);
  for (std::size_t index = 0; index < now_.strategies.size(); ++index) {
    double& coefficient = now_.strategies[index].coefficients[response][term];
    const double expected = expectation(index, response, term).mean;
    if (is_measured(index)) {
      spread.add((coefficient - expected) / anchor(index, response, term).doubt);
    } else {
      coefficient = expected;
    }
  }
  population.spread = spread.draw(random_);
}

}  // namespace helix::sim
