#include "sim/replay.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "protocol/base/fields.hpp"
#include "tests/sim/synthetic.hpp"

using namespace helix;
using namespace helix::sim;

namespace {

std::vector<Recording> field(int tasks, std::uint32_t seed, double scale = 1) {
  return record({{"bargain", 0.8, 0.03 * scale},
                 {"dud", -2.5, 0.02 * scale},
                 {"flagship", 1.8, 0.8 * scale},
                 {"middling", 0.8, 0.3 * scale},
                 {"overpriced", 0, 1.5 * scale},
                 {"thrifty", 0.5, 0.05 * scale}},
                tasks, seed);
}

bool was_tried(const ReplayResult& result, const Recording& recording) {
  return std::ranges::count(result.attempts.at(recording.task), recording.strategy) > 0;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(replays)

BOOST_AUTO_TEST_CASE(with_history_it_matches_the_best_strategy_for_far_less_and_knows_its_chances) {
  const auto tasks = field(400, 2);
  const ReplayResult result = replay(field(200, 1), tasks, {.value_usd = 2});
  BOOST_TEST(result.resolve_rate >= rate_of(tasks, "flagship"));
  BOOST_TEST(result.cost_per_task < 0.2);
  BOOST_TEST(std::abs(result.predicted_rate - result.resolve_rate) < 0.06);
}

BOOST_AUTO_TEST_CASE(a_cold_start_finds_the_bargains_at_any_scale_of_prices) {
  for (const double scale : {1e-3, 1.0, 1e3}) {
    const auto tasks = field(200, 3, scale);
    const ReplayResult result = replay({}, tasks, {.value_usd = 2 * scale});
    BOOST_TEST(result.resolve_rate >= rate_of(tasks, "flagship"));
    BOOST_TEST(result.cost_per_task < 0.3 * scale);
  }
}

BOOST_AUTO_TEST_CASE(one_dear_first_try_does_not_end_the_search) {
  const auto tasks = record({{"a", 1, 5}, {"b", 1, 4}, {"c", 1, 0.02}}, 100, 4);
  BOOST_TEST(replay({}, tasks, {.value_usd = 0.3}).resolve_rate > 0.5);
}

BOOST_AUTO_TEST_CASE(hopeless_work_is_given_up) {
  const ReplayResult result =
      replay({}, record({{"a", -20, 0.3}, {"b", -20, 0.3}}, 100, 5), {.value_usd = 1});
  BOOST_TEST(result.cost_per_task < 0.1);
  BOOST_TEST(result.attempts.at("5-99").empty());
}

BOOST_AUTO_TEST_CASE(what_it_did_not_try_cannot_affect_it) {
  auto tasks = field(60, 6);
  const ReplayOptions options{.value_usd = 2, .false_accept = 0.2, .seed = 7};
  const ReplayResult result = replay({}, tasks, options);
  for (Recording& recording : tasks) {
    if (was_tried(result, recording)) continue;
    recording.resolved = !recording.resolved;
    recording.cost_usd = 99;
  }
  BOOST_TEST(to_json(replay({}, tasks, options)).text() == to_json(result).text());
}

BOOST_AUTO_TEST_CASE(it_learns_the_validators_answer_and_not_the_truth) {
  auto tasks = field(40, 8);
  const ReplayOptions options{.value_usd = 2, .false_accept = 1};
  const ReplayResult result = replay({}, tasks, options);
  for (Recording& recording : tasks) recording.resolved = !recording.resolved;
  const ReplayResult reversed = replay({}, tasks, options);
  BOOST_TEST((reversed.attempts == result.attempts));
  BOOST_TEST(reversed.resolve_rate == result.false_accept_rate);
}

BOOST_AUTO_TEST_CASE(the_totals_follow_from_the_attempts_even_when_rows_are_missing) {
  auto tasks = field(50, 9);
  Random random(9);
  std::erase_if(tasks, [&](const Recording&) { return random.below(3) == 0; });
  const ReplayResult result = replay(field(30, 10), tasks, {.value_usd = 5, .false_accept = 0.3});
  double resolved = 0;
  double cost = 0;
  for (const Recording& recording : tasks) {
    if (!was_tried(result, recording)) continue;
    cost += recording.cost_usd;
    if (!recording.resolved) continue;
    ++resolved;
    BOOST_TEST(result.attempts.at(recording.task).back() == recording.strategy);
  }
  const auto count = static_cast<double>(result.attempts.size());
  BOOST_CHECK_CLOSE(result.resolve_rate, resolved / count, 1e-9);
  BOOST_CHECK_CLOSE(result.cost_per_task, cost / count, 1e-9);
  BOOST_TEST(result.false_accept_rate > 0);
}

BOOST_AUTO_TEST_SUITE_END()
