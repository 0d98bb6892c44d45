#include "actors/mission/verdict.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

#include "tests/actors/mission/story.hpp"

namespace helix::actors {

BOOST_AUTO_TEST_SUITE(mission_verdicts)

BOOST_AUTO_TEST_CASE(one_phase_needs_no_second_validation_and_several_do) {
  Story one;
  one.plan({"a"});
  one.try_once(false);
  one.try_once(true);
  BOOST_TEST(name_of(verdict_from_phases(one.state)->verdict) == "verified");

  Story two;
  two.plan({"a", "b"});
  two.try_once(true);
  two.try_once(true);
  BOOST_TEST(!verdict_from_phases(two.state));
  BOOST_TEST(*whole_targets(two.state, "base").planned == (std::vector<std::string>{"test a", "test b"}));
}

BOOST_AUTO_TEST_CASE(a_new_plan_does_not_excuse_the_targets_of_a_failed_phase) {
  Story story;
  story.plan({"a", "b"});
  story.try_once(true);
  story.fail_phase();
  story.plan({"c"});
  story.try_once(true);
  BOOST_TEST(!verdict_from_phases(story.state));
  BOOST_TEST(std::ranges::count(*whole_targets(story.state, "base").planned, "test b") == 1);
}

BOOST_AUTO_TEST_CASE(a_new_plan_with_nothing_in_it_leaves_the_mission_partial) {
  Story story;
  story.plan({"a", "b"});
  story.try_once(true);
  story.fail_phase();
  story.plan({});
  const auto verdict = *verdict_from_phases(story.state);
  BOOST_TEST(name_of(verdict.verdict) == "partial");
  BOOST_TEST(verdict.reason == "phase 2 failed: it was too hard");
  BOOST_TEST(verdict.fixed.names == std::vector<std::string>{"test a"});
}

BOOST_AUTO_TEST_CASE(whatever_the_order_of_failures_only_a_whole_plan_can_be_verified) {
  std::mt19937 random(7);
  for (int round = 0; round < 100; ++round) {
    Story story;
    story.plan({"a", "b", "c", "d"});
    int accepted = 0;
    while (story.state.current_phase() != nullptr) {
      const bool succeeds = random() % 2 == 0;
      succeeds ? story.try_once(true) : story.fail_phase();
      accepted += succeeds ? 1 : 0;
    }
    const auto verdict = verdict_from_phases(story.state);
    BOOST_TEST(verdict.has_value() == (accepted < 4));
    if (!verdict) continue;
    BOOST_TEST(name_of(verdict->verdict) == (accepted == 0 ? "failed" : "partial"));
    BOOST_TEST(verdict->fixed.count == accepted);
  }
}

BOOST_AUTO_TEST_CASE(waiting_for_a_person_puts_the_deadline_off) {
  Story story("Goal", {.repo = "/shop", .deadline = "10m"});
  story.tell(HoldDecided{.waited_ms = 60'000});
  BOOST_TEST((*story.state.deadline - story.time == std::chrono::minutes(11)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace helix::actors
