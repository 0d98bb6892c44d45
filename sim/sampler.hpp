#pragma once

#include <vector>

#include "sim/evidence.hpp"
#include "sim/parameters.hpp"
#include "sim/random.hpp"

namespace helix::sim {

/// Draws all that is unknown about one task again. `typical` is the typical task of its repository.
void redraw_task(TaskEvidence& task, const Traits& typical, const Parameters& parameters, Random& random);

/// A Gibbs sampler for the model of parameters.hpp. The evidence may grow between sweeps.
class Sampler {
 public:
  /// `guessed_cost_usd` stands in for every strategy's cost until that of any is known.
  Sampler(double guessed_cost_usd, Random random);

  /// Draws every unknown once, given all the others.
  const Parameters& sweep(OutcomesByTask& evidence);

 private:
  /// What is expected of a strategy's level in one response, before its own outcomes are counted.
  struct Anchor {
    double level = 0;
    /// The log of its price relative to the others'. For the margin only.
    double dearness = 0;
    double doubt = 1;
  };
  /// One coefficient across all strategies. `line` is its average and its slope in `Anchor::dearness`.
  struct Population {
    Vector<2> line;
    double spread;
  };

  void place_anchors(const OutcomesByTask& evidence);
  void admit_newcomers(const OutcomesByTask& evidence);
  Anchor anchor(std::size_t strategy, std::size_t response, std::size_t term) const;
  Normal expectation(std::size_t strategy, std::size_t response, std::size_t term) const;

  void redraw_tasks(OutcomesByTask& evidence);
  void redraw_strategies(const OutcomesByTask& evidence);
  void redraw_residuals(const OutcomesByTask& evidence);
  void redraw_population(const OutcomesByTask& evidence, std::size_t response, std::size_t term);

  double guessed_cost_usd_;
  Random random_;
  Parameters now_;
  std::vector<std::array<Anchor, kResponses>> anchors_;
  std::array<std::array<Population, kTerms>, kResponses> populations_{};
};

}  // namespace helix::sim
