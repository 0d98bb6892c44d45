#include "tests/node/simulation/story.hpp"

using namespace helix;
using namespace helix::node;

BOOST_AUTO_TEST_CASE(nothing_is_lost_repeated_or_exceeded_whatever_the_order_and_the_crashes) {
  Tally tally;
  for_each_seed(20, [&](unsigned seed) {
    Story story(seed, tally);
    story.play();
    story.check();
  });
  BOOST_TEST_MESSAGE(fmt::format("{} irreversible calls, {} expired holds, {} deadlines and {} timers",
                                 tally.effects, tally.expiries, tally.deadlines, tally.timers));
  BOOST_TEST((tally.effects > 0 && tally.expiries > 0 && tally.deadlines > 0 && tally.timers > 0));
}

BOOST_AUTO_TEST_CASE(a_seed_repeats_its_history_to_the_byte) {
  const auto history = [] {
    Tally tally;
    Story story(7, tally);
    story.play();
    return story.witness().streamed;
  };
  const auto first = history();
  auto second = history();
  BOOST_TEST((first.size() > 3 && first.size() == second.size()));
  for (const auto& [stream, events] : first)
    BOOST_TEST_REQUIRE(events == second[stream], boost::test_tools::per_element());
}
