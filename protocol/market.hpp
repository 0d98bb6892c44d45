#pragma once

/// What the market is told and what it answers. Plain values, fit to be journaled. Every number given to
/// it must be finite and not negative, and every chance at most 1.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/base/field_list.hpp"

namespace helix::sim {

/// One validated attempt.
struct AttemptOutcome {
  /// The same for all attempts at one piece of work, and for no others.
  std::string task;
  std::string repo;
  std::string strategy;
  /// How many attempts at this task had been refused when this one began.
  int order = 0;
  bool accepted = false;
  /// The chance that the validator which judged it accepts a wrong attempt.
  double false_accept = 0;
  double cost_usd = 0;
  /// 0 when it was not timed.
  double seconds = 0;
  /// Absent when there was no bid.
  std::optional<double> confidence;

  HELIX_FIELDS(task, repo, strategy, order, accepted, false_accept, cost_usd, seconds, confidence)
};

/// What a strategy says it would do, and how likely it thinks that is to work.
struct Bid {
  std::string summary;
  std::vector<std::string> files;
  double confidence = 0.5;

  HELIX_FIELDS(summary, files, confidence)
};

/// A strategy on offer, with what can be known before it has ever run.
struct Candidate {
  /// Unique among the candidates.
  std::string strategy;
  /// Strategies that share a family, such as one model, tend to repeat each other's mistakes. May be empty.
  std::string family;
  /// What an attempt is thought to cost, until that is learned: 0 for free, absent for unknown.
  std::optional<double> expected_cost_usd;
  std::optional<double> expected_seconds;
  /// Whether it would bid if asked.
  bool can_bid = false;
  std::optional<Bid> bid;

  HELIX_FIELDS(strategy, family, expected_cost_usd, expected_seconds, can_bid, bid)
};

/// An attempt at the present task that the validator refused.
struct Failure {
  std::string strategy;
  double cost_usd = 0;
  double seconds = 0;
  std::optional<Bid> bid;

  HELIX_FIELDS(strategy, cost_usd, seconds, bid)
};

/// Everything about the present task that a decision rests on.
struct Situation {
  std::string task;
  std::string repo;
  /// Those that may run next, which may include one that has failed. Ties go to the earlier.
  std::vector<Candidate> candidates;
  /// Oldest first.
  std::vector<Failure> failures;
  /// What a correct result is worth. Must be above 0.
  double value_usd = 20;
  /// The money, time and attempts that remain; absent for no limit.
  std::optional<double> budget_usd;
  std::optional<double> seconds_left;
  std::optional<int> attempts_left;
  /// How many attempts could run at once.
  int max_parallel = 1;
  /// The chance that the validator accepts a wrong attempt.
  double false_accept = 0;
  /// What a round of bids would cost. Give it to learn whether to ask for one.
  std::optional<double> bidding_cost_usd;
  std::uint32_t seed = 0;

  HELIX_FIELDS(task, repo, candidates, failures, value_usd, budget_usd, seconds_left, attempts_left,
               max_parallel, false_accept, bidding_cost_usd, seed)
};

/// An uncertain quantity: its mean, its 90% interval and its shape.
struct Estimate {
  double mean = 0;
  double low = 0;
  double high = 0;
  /// The share of the probability in each of a few equal bins from 0 to `histogram_max`. The last bin
  /// also holds whatever lies beyond.
  std::vector<double> histogram;
  double histogram_max = 0;

  HELIX_FIELDS(mean, low, high, histogram, histogram_max)
};

struct Forecast {
  /// Of a result that is accepted and correct. Its interval is the model's doubt about that chance.
  Estimate chance;
  /// The intervals of these two are the range of what may really be spent.
  Estimate cost_usd;
  Estimate seconds;

  HELIX_FIELDS(chance, cost_usd, seconds)
};

/// How one candidate would do if it alone ran next.
struct Prospect {
  std::string strategy;
  /// How many of its attempts the model learned from.
  int outcomes = 0;
  Forecast forecast;

  HELIX_FIELDS(strategy, outcomes, forecast)
};

struct Selection {
  /// The winner, then its standbys in order. Empty when nothing is worth what it would cost.
  std::vector<std::string> plan;
  /// How many of the plan's first attempts to start at once. Above 1 only when that pays under a deadline.
  int race = 1;
  /// For the whole plan.
  Forecast forecast;
  /// One for each candidate, in their order.
  std::vector<Prospect> prospects;
  /// Why this order, in one line.
  std::string reason;
  /// Whether bids could change the winner, and gain at least what they cost. False without
  /// `Situation::bidding_cost_usd`.
  bool bids_matter = false;
  /// How many plays of a plan the search made.
  std::int64_t rollouts = 0;

  HELIX_FIELDS(plan, race, forecast, prospects, reason, bids_matter, rollouts)
};

/// A bid that adds nothing to another.
struct Duplicate {
  std::string strategy;
  std::string same_as;

  HELIX_FIELDS(strategy, same_as)
};

}  // namespace helix::sim
