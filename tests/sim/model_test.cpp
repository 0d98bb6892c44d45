#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "sim/lanes.hpp"
#include "sim/market.hpp"
#include "sim/regression.hpp"
#include "tests/sim/synthetic.hpp"

using namespace helix::sim;

BOOST_AUTO_TEST_SUITE(model)

BOOST_AUTO_TEST_CASE(quick_functions_are_as_close_as_they_claim) {
  for (int step = -3000; step <= 3000; ++step) {
    const float x = static_cast<float>(step) / 100;
    BOOST_REQUIRE_LT(std::abs(quick_exp(x) / std::exp(x) - 1), 1e-4);
    BOOST_REQUIRE_LT(std::abs(quick_normal_cdf(x) - normal_cdf(x)), 2e-4);
  }
}

BOOST_AUTO_TEST_CASE(a_chain_of_redraws_has_the_exact_posterior) {
  // Precision [[2, 1], [1, 2]] and pull (3, 3): mean (1, 1), covariance [[2, -1], [-1, 2]] / 3.
  Regression<2> posterior;
  posterior.prior(0, {});
  posterior.prior(1, {});
  posterior.add({1, 1}, 3, 1);
  constexpr int kSteps = 50000;
  Random random(1);
  Vector<2> value{};
  double mean = 0;
  double variance = 0;
  double covariance = 0;
  for (int step = 0; step < kSteps; ++step) {
    posterior.redraw(value, random);
    mean += value[0] / kSteps;
    variance += (value[0] - 1) * (value[0] - 1) / kSteps;
    covariance += (value[0] - 1) * (value[1] - 1) / kSteps;
  }
  BOOST_TEST(std::abs(mean - 1) < 0.01);
  BOOST_TEST(std::abs(variance - 2.0 / 3) < 0.03);
  BOOST_TEST(std::abs(covariance + 1.0 / 3) < 0.03);
}

BOOST_AUTO_TEST_CASE(skill_cost_and_time_are_learned) {
  const auto recordings = record({{"weak", -1.5, 0.02}, {"strong", 1.5, 0.5}}, 400, 1);
  auto history = outcomes_of(recordings);
  for (AttemptOutcome& outcome : history) outcome.seconds = 1000 * outcome.cost_usd;
  const Selection decision = decide(history, offering({"weak", "strong"}));
  BOOST_TEST(std::abs(chance_of(decision, 0) - rate_of(recordings, "weak")) < 0.03);
  BOOST_TEST(std::abs(chance_of(decision, 1) - rate_of(recordings, "strong")) < 0.03);
  const Forecast& strong = decision.prospects[1].forecast;
  BOOST_TEST(strong.cost_usd.mean == 0.55, boost::test_tools::tolerance(0.1));
  BOOST_TEST(strong.seconds.mean == 550.0, boost::test_tools::tolerance(0.1));
  BOOST_TEST(decision.prospects[1].outcomes == 400);
}

BOOST_AUTO_TEST_CASE(doubt_shrinks_with_evidence) {
  const auto width = [](int tasks) {
    const Estimate chance = decide(outcomes_of(record({{"a"}}, tasks, 2)), offering({"a"})).forecast.chance;
    return chance.high - chance.low;
  };
  BOOST_TEST(width(0) > 0.3);
  BOOST_TEST(width(400) < 0.15);
}

BOOST_AUTO_TEST_CASE(a_plan_is_not_credited_with_independent_tries) {
  const auto recordings = record({{"a"}, {"b"}, {"c"}}, 500, 3);
  double any = 0;
  for (std::size_t i = 0; i < recordings.size(); i += 3) {
    if (recordings[i].resolved || recordings[i + 1].resolved || recordings[i + 2].resolved) any += 1.0 / 500;
  }
  const Selection decision = decide(outcomes_of(recordings), offering({"a", "b", "c"}));
  BOOST_TEST(decision.plan.size() == 3);
  BOOST_TEST(any < 0.8);  // independence would give 0.875
  BOOST_TEST(std::abs(decision.forecast.chance.mean - any) < 0.03);
}

BOOST_AUTO_TEST_CASE(a_strategy_seen_only_after_failures_is_not_blamed_for_the_hard_tasks) {
  const auto recordings = record({{"first", 0.5}, {"fallback", 1.5}}, 800, 4);
  const auto all = outcomes_of(recordings);
  std::vector<AttemptOutcome> seen;
  std::vector<Recording> fallbacks;
  for (std::size_t i = 0; i < all.size(); i += 2) {
    seen.push_back(all[i]);
    if (all[i].accepted) continue;
    seen.emplace_back(all[i + 1]).order = 1;
    fallbacks.push_back(recordings[i + 1]);
  }
  const double truth = rate_of(recordings, "fallback");
  const double learned = chance_of(decide(seen, offering({"first", "fallback"})), 1);
  BOOST_TEST(truth - rate_of(fallbacks, "fallback") > 0.15);
  BOOST_TEST(std::abs(learned - truth) < 0.07);
}

BOOST_AUTO_TEST_CASE(acceptance_by_a_lax_validator_counts_for_less) {
  const auto recordings = record({{"a", -1}}, 800, 5);
  auto history = outcomes_of(recordings);
  Random random(5);
  for (AttemptOutcome& outcome : history) {
    outcome.false_accept = 0.4;
    outcome.accepted = outcome.accepted || random.uniform() < 0.4;
  }
  BOOST_TEST(std::abs(chance_of(decide(history, offering({"a"})), 0) - rate_of(recordings, "a")) < 0.06);
}

BOOST_AUTO_TEST_CASE(a_failure_says_that_the_task_is_hard_and_a_dear_one_says_more) {
  const auto history = outcomes_of(record({{"a"}, {"b"}}, 500, 6));
  Situation situation = offering({"b"});
  const double before = chance_of(decide(history, situation), 0);
  situation.failures = {{.strategy = "a", .cost_usd = 0.05}};
  const double after_cheap = chance_of(decide(history, situation), 0);
  situation.failures = {{.strategy = "a", .cost_usd = 0.25}};
  BOOST_TEST(after_cheap < before - 0.03);
  BOOST_TEST(chance_of(decide(history, situation), 0) < after_cheap - 0.05);
}

BOOST_AUTO_TEST_CASE(when_reliable_strategies_fail_the_task_is_taken_to_be_impossible) {
  auto history = outcomes_of(record({{"a", 4}, {"b", 4}, {"c", 4}}, 200, 13));
  for (AttemptOutcome& outcome : outcomes_of(record({{"a", -50}, {"b", -50}, {"c", -50}}, 100, 14))) {
    history.push_back(std::move(outcome));
  }
  Situation situation = offering({"c"});
  situation.failures = {{.strategy = "a"}, {.strategy = "b"}};
  BOOST_TEST(chance_of(decide(history, situation), 0) < 0.06);
}

BOOST_AUTO_TEST_CASE(each_repository_gets_the_strategy_that_is_good_there) {
  auto history = outcomes_of(record({{"a", 1.5}, {"b", -1.5}}, 80, 7, "web"));
  for (AttemptOutcome& outcome : outcomes_of(record({{"a", -1.5}, {"b", 1.5}}, 80, 8, "kernel"))) {
    history.push_back(std::move(outcome));
  }
  Situation situation = offering({"a", "b"});
  situation.repo = "web";
  BOOST_TEST(decide(history, situation).plan.front() == "a");
  situation.repo = "kernel";
  BOOST_TEST(decide(history, situation).plan.front() == "b");
}

BOOST_AUTO_TEST_CASE(confidence_counts_as_far_as_it_has_predicted) {
  auto history = outcomes_of(record({{"honest"}, {"boaster"}}, 300, 9));
  Random random(9);
  for (AttemptOutcome& outcome : history) {
    const bool tells = outcome.strategy == "honest" && random.uniform() < 0.7;
    outcome.confidence = (tells ? outcome.accepted : random.below(2) == 0) ? 0.9 : 0.3;
  }
  const auto bidding = [&](double confidence) {
    Situation situation = offering({"honest", "boaster"});
    for (Candidate& candidate : situation.candidates) candidate.bid = Bid{.confidence = confidence};
    return decide(history, situation);
  };
  const Selection high = bidding(0.9);
  const Selection low = bidding(0.3);
  BOOST_TEST(chance_of(high, 0) - chance_of(low, 0) > 0.4);
  BOOST_TEST(chance_of(high, 1) - chance_of(low, 1) < 0.15);
}

BOOST_AUTO_TEST_CASE(aborted_attempts_do_not_upset_the_cost) {
  auto history = outcomes_of(record({{"a", 0, 0.5}}, 100, 10));
  history[3].cost_usd = 1e-6;
  history[4].cost_usd = 0;
  const double cost = decide(history, offering({"a"})).forecast.cost_usd.mean;
  BOOST_TEST(cost == 0.55, boost::test_tools::tolerance(0.25));
}

BOOST_AUTO_TEST_CASE(only_the_latest_outcomes_are_learned_from) {
  auto history = outcomes_of(record({{"old"}}, 10, 11));
  for (AttemptOutcome& outcome : outcomes_of(record({{"a"}, {"b"}}, kMaxOutcomes / 2, 12))) {
    history.push_back(std::move(outcome));
  }
  const Selection decision = decide(history, offering({"old", "a"}));
  BOOST_TEST(decision.prospects[0].outcomes == 0);
  BOOST_TEST(decision.prospects[1].outcomes == static_cast<int>(kMaxOutcomes / 2));
}

BOOST_AUTO_TEST_SUITE_END()
