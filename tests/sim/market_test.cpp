#include "sim/market.hpp"

#include <boost/test/unit_test.hpp>
#include <numeric>
#include <set>

#include "protocol/base/fields.hpp"
#include "tests/sim/synthetic.hpp"

using namespace helix;
using namespace helix::sim;

namespace {

using Names = std::vector<std::string>;

const std::vector<AttemptOutcome>& cheap_and_strong() {
  static const auto history = outcomes_of(record({{"cheap", 0, 0.03}, {"strong", 2, 0.8}}, 200, 1));
  return history;
}

/// What must hold without history must hold whatever the seed.
void expect_cold_plan(Situation situation, const Names& plan) {
  for (situation.seed = 0; situation.seed < 20; ++situation.seed) {
    BOOST_TEST(decide({}, situation).plan == plan, boost::test_tools::per_element());
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(market)

BOOST_AUTO_TEST_CASE(a_strong_proof_tries_the_cheap_first_and_a_weak_one_the_strong) {
  Situation situation = offering({"strong", "cheap"});
  const Selection proven = decide(cheap_and_strong(), situation);
  BOOST_TEST(proven.plan == Names({"cheap", "strong"}));
  BOOST_TEST(proven.reason.find("cheaper to try than strong") != std::string::npos, proven.reason);
  situation.false_accept = 0.3;
  const Selection unproven = decide(cheap_and_strong(), situation);
  BOOST_TEST(unproven.plan.front() == "strong");
  BOOST_TEST(unproven.reason.find("30% of wrong attempts") != std::string::npos, unproven.reason);
}

BOOST_AUTO_TEST_CASE(spending_stops_when_it_no_longer_pays) {
  Situation situation = offering({"strong", "cheap"});
  situation.value_usd = 0.5;
  BOOST_TEST(decide(cheap_and_strong(), situation).plan == Names({"cheap"}));
  situation.value_usd = 0.02;
  const Selection decision = decide(cheap_and_strong(), situation);
  BOOST_TEST(decision.plan.empty());
  BOOST_TEST(decision.forecast.cost_usd.mean == 0);
  BOOST_TEST(decision.reason.find("does not pay") != std::string::npos, decision.reason);
}

BOOST_AUTO_TEST_CASE(one_attempt_left_goes_to_the_strong_unless_the_budget_forbids) {
  Situation situation = offering({"cheap", "strong"});
  situation.attempts_left = 1;
  BOOST_TEST(decide(cheap_and_strong(), situation).plan == Names({"strong"}));
  situation.budget_usd = 0.3;
  BOOST_TEST(decide(cheap_and_strong(), situation).plan == Names({"cheap"}));
  situation.attempts_left = 0;
  BOOST_TEST(decide(cheap_and_strong(), situation).reason == "Stop: no attempts are left.");
  BOOST_TEST(decide({}, offering({})).reason == "Stop: no strategy is left to try.");
}

BOOST_AUTO_TEST_CASE(the_standby_is_the_complement_and_not_the_runner_up) {
  const auto history =
      outcomes_of(record({{"best", 1.2, 0.1, 3}, {"twin", 0.8, 0.15, 3}, {"other", -1, 0.15, -3}}, 200, 2));
  Situation situation = offering({"best", "twin", "other"});
  situation.attempts_left = 2;
  const Selection decision = decide(history, situation);
  BOOST_TEST(chance_of(decision, 1) > chance_of(decision, 2) + 0.05);
  BOOST_TEST(decision.plan == Names({"best", "other"}));
}

BOOST_AUTO_TEST_CASE(strangers_keep_the_order_in_which_they_were_offered) {
  expect_cold_plan(offering({"c", "a", "b"}), {"c", "a", "b"});
}

BOOST_AUTO_TEST_CASE(with_no_history_prices_decide) {
  Situation situation = offering({"dear", "modest", "free"});
  situation.candidates[0].expected_cost_usd = 1;
  situation.candidates[1].expected_cost_usd = 0.1;
  situation.candidates[2].expected_cost_usd = 0;
  situation.false_accept = 0.05;
  expect_cold_plan(situation, {"free", "modest", "dear"});
  BOOST_TEST(decide({}, situation).prospects[0].forecast.cost_usd.mean == 1.0,
             boost::test_tools::tolerance(0.3));

  situation.candidates.pop_back();
  situation.false_accept = 0.6;
  situation.value_usd = 50;
  expect_cold_plan(situation, {"dear", "modest"});
}

BOOST_AUTO_TEST_CASE(a_small_difference_in_price_outweighs_the_luck_of_the_simulation) {
  Situation situation = offering({"dearer", "cheaper"});
  situation.candidates[0].expected_cost_usd = 0.02;
  situation.candidates[1].expected_cost_usd = 0.01;
  expect_cold_plan(situation, {"cheaper", "dearer"});
}

BOOST_AUTO_TEST_CASE(free_strategies_need_no_budget_and_the_quicker_goes_first) {
  Situation situation = offering({});
  situation.candidates = {{.strategy = "paid", .expected_cost_usd = 0.1},
                          {.strategy = "slow", .expected_cost_usd = 0, .expected_seconds = 120},
                          {.strategy = "quick", .expected_cost_usd = 0, .expected_seconds = 20}};
  situation.budget_usd = 0;
  expect_cold_plan(situation, {"quick", "slow"});
  BOOST_TEST(decide({}, situation).forecast.cost_usd.high == 0);
  situation.false_accept = 0.05;
  expect_cold_plan(situation, {"quick", "slow"});
}

BOOST_AUTO_TEST_CASE(an_untried_strategy_gets_its_turn_beside_a_middling_one) {
  Situation situation = offering({"known", "new"});
  situation.attempts_left = 1;
  BOOST_TEST(decide(outcomes_of(record({{"known", 0}}, 200, 3)), situation).plan == Names({"new"}));
}

BOOST_AUTO_TEST_CASE(a_strategy_that_failed_yields_to_one_that_has_not_run) {
  Situation situation = offering({"a", "b"});
  for (Candidate& candidate : situation.candidates) candidate.expected_cost_usd = 0.1;
  situation.failures = {{.strategy = "a", .cost_usd = 0.1}};
  expect_cold_plan(situation, {"b", "a"});
}

BOOST_AUTO_TEST_CASE(failures_that_are_also_in_the_history_count_once) {
  Situation situation = offering({"a", "b"});
  situation.failures = {{.strategy = "a"}};
  const std::vector<AttemptOutcome> history{
      {.task = situation.task, .repo = situation.repo, .strategy = "a"}};
  BOOST_TEST(to_json(decide(history, situation)).text() == to_json(decide({}, situation)).text());
}

BOOST_AUTO_TEST_CASE(attempts_race_only_when_the_deadline_leaves_no_time_for_a_second) {
  auto history = outcomes_of(record({{"a"}, {"b"}}, 200, 4));
  for (AttemptOutcome& outcome : history) outcome.seconds = 100;
  Situation situation = offering({"a", "b"});
  situation.max_parallel = 2;
  situation.seconds_left = 1000;
  BOOST_TEST(decide(history, situation).race == 1);
  situation.seconds_left = 150;
  const Selection raced = decide(history, situation);
  BOOST_TEST(raced.race == 2);
  BOOST_TEST(raced.forecast.cost_usd.mean == 0.22, boost::test_tools::tolerance(0.15));
  situation.max_parallel = 1;
  BOOST_TEST(decide(history, situation).forecast.chance.mean < raced.forecast.chance.mean - 0.1);
}

BOOST_AUTO_TEST_CASE(bids_are_asked_for_only_when_they_could_change_the_winner_and_pay) {
  const auto matter = [](std::span<const AttemptOutcome> history, const Names& names, double cost) {
    Situation situation = offering(names);
    for (Candidate& candidate : situation.candidates) candidate.can_bid = true;
    situation.bidding_cost_usd = cost;
    return decide(history, situation).bids_matter;
  };
  BOOST_TEST(matter({}, {"a", "b"}, 0.002));
  BOOST_TEST(!matter({}, {"a", "b"}, 1));
  BOOST_TEST(!matter({}, {"a"}, 0));
  BOOST_TEST(!matter(cheap_and_strong(), {"cheap", "strong"}, 0.002));
}

BOOST_AUTO_TEST_CASE(any_situation_gets_a_sound_decision_that_its_journaled_inputs_reproduce) {
  Random random(5);
  const auto figure = [&] { return random.below(5) == 0 ? 0 : std::pow(10, 8 * random.uniform() - 4); };
  const auto maybe = [&] { return random.below(2) == 0 ? std::optional(figure()) : std::nullopt; };
  const auto name = [&] { return std::to_string(random.below(6)); };
  const auto quarters = [&] { return static_cast<double>(random.below(5)) / 4; };
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    std::vector<AttemptOutcome> history(random.below(30));
    for (AttemptOutcome& outcome : history) {
      outcome = {
          name(),   name(),   name(),    static_cast<int>(random.below(3)), random.below(2) == 0, quarters(),
          figure(), figure(), quarters()};
    }
    Situation situation{.task = name(),
                        .repo = name(),
                        .value_usd = figure() + 1e-4,
                        .budget_usd = maybe(),
                        .seconds_left = maybe(),
                        .attempts_left = static_cast<int>(random.below(5)),
                        .max_parallel = 3,
                        .false_accept = quarters(),
                        .bidding_cost_usd = maybe(),
                        .seed = seed};
    for (std::size_t i = random.below(5); i-- > 0;) {
      situation.candidates.push_back({std::to_string(i), name(), maybe(), maybe(), true});
    }
    for (std::size_t i = random.below(3); i-- > 0;)
      situation.failures.push_back({name(), figure(), figure()});

    const Selection decision = decide(history, situation);
    const std::string text = to_json(decision).text();
    BOOST_TEST_CONTEXT(to_json(situation).text() << text) {
      BOOST_TEST(text.find("null") == std::string::npos);
      BOOST_TEST(text == to_json(decide(history, from_json<Situation>(to_json(situation)))).text());
      BOOST_TEST(std::ssize(decision.plan) <= *situation.attempts_left);
      BOOST_TEST(std::set(decision.plan.begin(), decision.plan.end()).size() == decision.plan.size());
      BOOST_TEST(decision.race <= std::max<int>(1, std::ssize(decision.plan)));
      BOOST_TEST(decision.forecast.chance.high <= 1);
      BOOST_TEST(decision.forecast.cost_usd.high <= 1.001 * situation.budget_usd.value_or(HUGE_VAL));
      BOOST_TEST(decision.forecast.seconds.high <= 1.001 * situation.seconds_left.value_or(HUGE_VAL));
      const auto& bins = decision.forecast.cost_usd.histogram;
      BOOST_TEST(std::abs(std::reduce(bins.begin(), bins.end()) - (decision.plan.empty() ? 0 : 1)) < 0.01);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
