#include "sim/bids.hpp"

#include <boost/test/unit_test.hpp>

#include "sim/market.hpp"
#include "tests/sim/synthetic.hpp"

using namespace helix::sim;

namespace {

Bid rounding(double confidence) { return {"Round the total once, after tax.", {"cart.py"}, confidence}; }
Bid locale(double confidence) { return {"Parse prices with a fixed locale", {"parse.py"}, confidence}; }

}  // namespace

BOOST_AUTO_TEST_SUITE(bids)

BOOST_AUTO_TEST_CASE(similarity_ignores_case_punctuation_and_order) {
  BOOST_TEST(similarity(rounding(0.5), {"after TAX round the total once", {"cart.py"}}) == 1);
  BOOST_TEST(similarity(rounding(0.5), locale(0.5)) == 0);
  BOOST_TEST(similarity({}, {}) == 0);
}

BOOST_AUTO_TEST_CASE(of_one_familys_like_bids_only_the_most_confident_is_planned) {
  Situation situation = offering({});
  situation.candidates = {{.strategy = "fast", .family = "m", .bid = rounding(0.6)},
                          {.strategy = "safe", .family = "m", .bid = rounding(0.8)},
                          {.strategy = "rival", .family = "n", .bid = rounding(0.5)}};
  const auto duplicates = duplicate_bids(situation.candidates);
  BOOST_REQUIRE_EQUAL(duplicates.size(), 1);
  BOOST_TEST(duplicates[0].strategy == "fast");
  BOOST_TEST(duplicates[0].same_as == "safe");
  BOOST_TEST(decide({}, situation).plan == std::vector<std::string>({"safe", "rival"}));
}

BOOST_AUTO_TEST_CASE(a_different_idea_stands_by_rather_than_a_more_confident_echo) {
  Situation situation = offering({});
  situation.candidates = {{.strategy = "lead", .bid = rounding(0.9)},
                          {.strategy = "echo", .bid = rounding(0.7)},
                          {.strategy = "fresh", .bid = locale(0.6)}};
  situation.attempts_left = 2;
  BOOST_TEST(decide({}, situation).plan == std::vector<std::string>({"lead", "fresh"}));
}

BOOST_AUTO_TEST_CASE(a_new_bid_that_repeats_a_failed_one_is_marked_down) {
  Situation situation = offering({"a"});
  situation.failures = {{.strategy = "b", .bid = rounding(0.8)}};
  situation.candidates[0].bid = rounding(0.8);
  const double repeating = chance_of(decide({}, situation), 0);
  situation.candidates[0].bid = locale(0.8);
  BOOST_TEST(repeating < 0.7 * chance_of(decide({}, situation), 0));
}

BOOST_AUTO_TEST_SUITE_END()
