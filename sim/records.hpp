#pragma once

/// What the market is told and what it answers. Plain values, fit to be journaled. Every number given to
/// it must be finite and not negative, and every chance at most 1.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace helix::sim {

/// One validated attempt.
struct Outcome {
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

  void fields(auto&& f) {
    f("task", task);
    f("repo", repo);
    f("strategy", strategy);
    f("order", order);
    f("accepted", accepted);
    f("false_accept", false_accept);
    f("cost_usd", cost_usd);
    f("seconds", seconds);
    f("confidence", confidence);
  }
};

/// What a strategy says it would do, and how likely it thinks that is to work.
struct Bid {
  std::string summary;
  std::vector<std::string> files;
  double confidence = 0.5;

  void fields(auto&& f) {
    f("summary", summary);
    f("files", files);
    f("confidence", confidence);
  }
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

  void fields(auto&& f) {
    f("strategy", strategy);
    f("family", family);
    f("expected_cost_usd", expected_cost_usd);
    f("expected_seconds", expected_seconds);
    f("can_bid", can_bid);
    f("bid", bid);
  }
};

/// An attempt at the present task that the validator refused.
struct Failure {
  std::string strategy;
  double cost_usd = 0;
  double seconds = 0;
  std::optional<Bid> bid;

  void fields(auto&& f) {
    f("strategy", strategy);
    f("cost_usd", cost_usd);
    f("seconds", seconds);
    f("bid", bid);
  }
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

  void fields(auto&& f) {
    f("task", task);
    f("repo", repo);
    f("candidates", candidates);
    f("failures", failures);
    f("value_usd", value_usd);
    f("budget_usd", budget_usd);
    f("seconds_left", seconds_left);
    f("attempts_left", attempts_left);
    f("max_parallel", max_parallel);
    f("false_accept", false_accept);
    f("bidding_cost_usd", bidding_cost_usd);
    f("seed", seed);
  }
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

  void fields(auto&& f) {
    f("mean", mean);
    f("low", low);
    f("high", high);
    f("histogram", histogram);
    f("histogram_max", histogram_max);
  }
};

struct Forecast {
  /// Of a result that is accepted and correct. Its interval is the model's doubt about that chance.
  Estimate chance;
  /// The intervals of these two are the range of what may really be spent.
  Estimate cost_usd;
  Estimate seconds;

  void fields(auto&& f) {
    f("chance", chance);
    f("cost_usd", cost_usd);
    f("seconds", seconds);
  }
};

/// How one candidate would do if it alone ran next.
struct Prospect {
  std::string strategy;
  /// How many of its attempts the model learned from.
  int outcomes = 0;
  Forecast forecast;

  void fields(auto&& f) {
    f("strategy", strategy);
    f("outcomes", outcomes);
    f("forecast", forecast);
  }
};

struct Decision {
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

  void fields(auto&& f) {
    f("plan", plan);
    f("race", race);
    f("forecast", forecast);
    f("prospects", prospects);
    f("reason", reason);
    f("bids_matter", bids_matter);
    f("rollouts", rollouts);
  }
};

}  // namespace helix::sim
