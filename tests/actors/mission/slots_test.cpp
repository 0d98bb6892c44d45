#include "actors/placement/slots.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

#include "actors/placement/needs.hpp"

namespace helix::actors {
namespace {

Peer executor_with(std::string name, int slots) {
  return {.name = std::move(name), .role = NodeRole::executor, .slots = slots};
}

std::string seat(Slots& slots, const std::string& run_id, SlotRequest request = {"a"}) {
  slots.ask({run_id, 1}, std::move(request));
  return slots.node_of({run_id, 1}).value_or("-");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(mission_slots)

BOOST_AUTO_TEST_CASE(the_most_free_node_is_first_and_the_leader_last) {
  Slots slots;
  slots.link({.name = "a", .slots = 2, .term = 7});
  slots.link({.name = "b", .slots = 1});
  slots.link(executor_with("x", 1));
  std::string nodes;
  for (const char* run : {"1", "2", "3", "4", "6", "5"}) nodes += seat(slots, run);
  BOOST_TEST(nodes == "axba--");
  slots.release({"2", 1});
  BOOST_TEST(seat(slots, "6") + seat(slots, "5") == "-x");
}

BOOST_AUTO_TEST_CASE(a_home_with_no_slots_takes_only_what_no_other_node_can_do) {
  Slots slots;
  slots.link({.name = "a"});
  BOOST_TEST(seat(slots, "1") == "-");
  BOOST_TEST(seat(slots, "2", {"a", true}) == "a");
  slots.link(executor_with("x", 2));
  BOOST_TEST(seat(slots, "1") + seat(slots, "3", {"a", false, {"x"}}) == "x-");
  slots.release({"2", 1});
  BOOST_TEST(seat(slots, "3") == "a");
}

BOOST_AUTO_TEST_CASE(no_node_is_overfull_and_nothing_waits_beside_a_free_slot) {
  std::mt19937 random(9);
  const auto any = [&](unsigned count) { return static_cast<int>(random() % count); };
  Slots slots;
  std::map<std::string, SlotRequest> wishes;
  for (int step = 0; step < 3000; ++step) {
    const int number = any(4);
    const std::string node = std::to_string(number);
    const std::string run = std::to_string(any(12));
    if (const int act = any(10); act < 2) {
      slots.link(executor_with(node, number + 1));
    } else if (act < 3) {
      std::erase_if(wishes, [&](const auto& each) { return slots.node_of({each.first, 1}) == node; });
      slots.lose(node);
    } else if (act < 6) {
      slots.release({run, 1});
      wishes.erase(run);
    } else {
      slots.ask({run, 1}, wishes.emplace(run, SlotRequest{node, any(3) == 0}).first->second);
    }
    std::map<std::string, int> used;
    for (const auto& [id, request] : wishes) {
      const auto at = slots.node_of({id, 1});
      if (at) ++used[*at];
      for (const auto& [name, busy] : slots.busy()) {
        if (!request.is_tied || name == request.home) BOOST_REQUIRE(at || busy == std::stoi(name) + 1);
      }
      BOOST_REQUIRE(!at || !request.is_tied || at == request.home);
    }
    for (const auto& [name, busy] : slots.busy())
      BOOST_REQUIRE(busy == used[name] && busy <= std::stoi(name) + 1);
  }
}

BOOST_AUTO_TEST_CASE(a_flaky_test_does_not_make_a_node_unfit_but_another_failure_does) {
  workspace::Baseline home{.state = workspace::BaselineState::ready, .passed = 4, .elapsed_ms = 9};
  home.failing.add("target");
  workspace::Baseline away = home;
  away.elapsed_ms = 90;
  --away.passed;
  away.flaky.add("moody");
  BOOST_TEST(shortfall(digest_of(home), away) == "");
  away.failing.names = {"other"};
  BOOST_TEST(shortfall(digest_of(home), away) != "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace helix::actors
