#pragma once

/// The unknowns of the outcome model, and what is believed about them before any attempt.
///
/// An attempt has three responses: a margin, which is above 0 when the attempt is correct, the log of its
/// cost, and the log of its time. Each is linear in the same terms, with the strategy's own coefficients.
/// Four of the terms are traits of the task that nobody observes. All attempts at the task share them,
/// which is why failures come together, and why failing after others failed counts for less.
/// Some tasks cannot be done at all, whatever the margins: the goal is unclear, or the checks are wrong.

#include <array>
#include <vector>

#include "sim/regression.hpp"

namespace helix::sim {

enum Response : std::size_t { kMargin, kLogCost, kLogSeconds, kResponses };

/// The terms: a constant, the bid's confidence, then the traits: difficulty, size, and two that mean
/// whatever sets the strategies apart, such as a language that only some are good at.
inline constexpr std::size_t kLevel = 0;
inline constexpr std::size_t kConfidence = 1;
inline constexpr std::size_t kFirstTrait = 2;
inline constexpr std::size_t kTraits = 4;
inline constexpr std::size_t kTerms = kFirstTrait + kTraits;

using Traits = Vector<kTraits>;
using Terms = Vector<kTerms>;

/// One coefficient across all strategies: where their average lies, and a guess at how much they differ.
/// Both are then learned.
struct TermPrior {
  Normal average;
  double spread;
};
using ResponsePrior = std::array<TermPrior, kTerms>;

/// The margin's noise is 1. An unknown strategy has even odds, a confident bid is half believed, and the
/// task decides about as much as luck does.
inline constexpr ResponsePrior kMarginPrior{{{{0, 0.5}, 0.5},
                                             {{0.5, 0.25}, 0.3},
                                             {{-1.2, 0.4}, 0.3},
                                             {{0, 0.2}, 0.2},
                                             {{0, 0.05}, 0.3},
                                             {{0, 0.05}, 0.3}}};

/// For cost and time, whose level is relative to the stated figure. That figure is a mean, and the median
/// of a skewed quantity lies below its mean. Hard tasks and large ones take more.
inline constexpr ResponsePrior kEffortPrior{{{{-0.4, 0.4}, 0.4},
                                             {{0, 0.05}, 0.05},
                                             {{0.2, 0.1}, 0.1},
                                             {{0.3, 0.1}, 0.1},
                                             {{0, 0.05}, 0.1},
                                             {{0, 0.05}, 0.1}}};

inline constexpr std::array<ResponsePrior, kResponses> kPriors{kMarginPrior, kEffortPrior, kEffortPrior};

/// How many observations a guess at a spread or a share counts for.
inline constexpr double kGuessWorth = 10;
/// The noise of log cost and log time is Student's t, so that one runaway or aborted attempt moves little.
inline constexpr double kEffortNoise = 0.4;
inline constexpr double kEffortDegrees = 5;
/// How much further a cost or time may lie from a guess than from a stated figure.
inline constexpr double kUnstatedDoubt = 3;
/// The margin that a strategy gains by being e times as dear as the others.
inline constexpr Normal kPriceSlopePrior{0.15, 0.1};
/// How far a repository's typical task lies from the typical task.
inline constexpr double kRepoSpread = 0.3;
/// A guess at how much better or worse a strategy is in one repository than elsewhere.
inline constexpr double kAffinitySpread = 0.2;
/// A guess at the share of tasks that no strategy can do.
inline constexpr double kImpossibleShare = 0.1;

/// For a response never measured, these are what is expected of such a strategy and not a draw, so that
/// luck cannot rank one stranger above another.
struct StrategyParameters {
  std::array<Terms, kResponses> coefficients{};
  Vector<kResponses> noise{1, kEffortNoise, kEffortNoise};
};

/// One draw from the posterior. It lacks the repositories and pairings first seen after it was made.
struct Parameters {
  std::vector<StrategyParameters> strategies;
  /// The traits of each repository's typical task.
  std::vector<Traits> repos;
  /// The extra margin of each pairing of a strategy with a repository.
  std::vector<Vector<1>> affinities;
  double affinity_spread = kAffinitySpread;
  double impossible_share = kImpossibleShare;
};

}  // namespace helix::sim
