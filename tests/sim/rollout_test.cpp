#include "sim/rollout.hpp"

#include <boost/test/unit_test.hpp>

#include "sim/planner.hpp"
#include "tests/sim/synthetic.hpp"

using namespace helix::sim;

namespace {

/// Two attempts that are the same in every world, so that the answers can be worked out on paper.
Score score_of(const Situation& situation, std::size_t race = 1) {
  std::vector<AttemptWorlds> attempts(2);
  attempts[0].chance.fill(0.5F);
  attempts[0].cost_usd.fill(1);
  attempts[0].seconds.fill(10);
  attempts[1].chance.fill(0.8F);
  attempts[1].cost_usd.fill(4);
  attempts[1].seconds.fill(30);
  const Rollouts rollouts(situation, attempts);
  const Lineup plan{{0, 1}, race};

  const Score score = rollouts.score(plan);
  const Forecast forecast = summarise(rollouts.endings(plan));
  BOOST_CHECK_CLOSE(forecast.chance.mean, score.chance, 0.1);
  BOOST_CHECK_CLOSE(forecast.cost_usd.mean, score.cost_usd, 0.1);
  BOOST_CHECK_CLOSE(forecast.seconds.mean, score.seconds, 0.1);
  return score;
}

void expect_score(const Score& score, const Score& expected) {
  BOOST_CHECK_CLOSE(score.chance, expected.chance, 0.01);
  BOOST_CHECK_CLOSE(score.cost_usd, expected.cost_usd, 0.01);
  BOOST_CHECK_CLOSE(score.seconds, expected.seconds, 0.01);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(rollout)

BOOST_AUTO_TEST_CASE(a_standby_runs_only_after_a_refusal) {
  expect_score(score_of(offering({"a", "b"})), {0.9, 3, 25});
}

BOOST_AUTO_TEST_CASE(a_wrong_attempt_that_is_accepted_ends_the_plan) {
  Situation situation = offering({"a", "b"});
  situation.false_accept = 0.5;
  expect_score(score_of(situation), {0.7, 2, 17.5});
}

BOOST_AUTO_TEST_CASE(an_attempt_that_overruns_the_budget_spends_the_rest_and_fails) {
  Situation situation = offering({"a", "b"});
  situation.budget_usd = 3;
  expect_score(score_of(situation), {0.5, 2, 25});
}

BOOST_AUTO_TEST_CASE(racers_are_all_paid_for_and_meet_a_deadline_that_a_queue_misses) {
  Situation situation = offering({"a", "b"});
  situation.seconds_left = 35;
  expect_score(score_of(situation), {0.5, 3, 22.5});
  expect_score(score_of(situation, 2), {0.9, 5, 20});
}

BOOST_AUTO_TEST_SUITE_END()
