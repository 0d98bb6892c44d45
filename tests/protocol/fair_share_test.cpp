#include "protocol/base/fair_share.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

#include "protocol/base/descriptors.hpp"

using namespace helix;

BOOST_AUTO_TEST_SUITE(fair_share)

BOOST_AUTO_TEST_CASE(a_holder_leaves_a_slot_for_a_newcomer_and_the_least_served_goes_first) {
  FairQueue<int> queue(4);
  const auto next = [&queue] {
    const auto started = queue.start();
    return started ? started->holder + std::to_string(started->job) : "none";
  };
  for (int job = 0; job < 9; ++job) queue.push("a", job);
  for (const char* expected : {"a0", "a1", "a2", "none"}) BOOST_TEST(next() == expected);
  for (int job = 0; job < 9; ++job) queue.push("b", job);
  for (const char* expected : {"b0", "none"}) BOOST_TEST(next() == expected);
  queue.finish("b");
  BOOST_TEST(next() == "b1");
  queue.finish("a");
  queue.finish("a");
  for (const char* expected : {"b2", "none"}) BOOST_TEST(next() == expected);
}

BOOST_AUTO_TEST_CASE(every_job_starts_once_in_its_holders_order_within_the_slots) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const std::size_t slots = 1 + random() % 9;
    FairQueue<int> queue(slots);
    std::map<std::string, int> pushed;
    std::map<std::string, int> started;
    std::vector<std::string> running;
    for (int step = 0; step < 100 || !running.empty(); ++step) {
      if (step < 100 && random() % 3 != 0) {
        const std::string holder(random() % 4, 'k');
        queue.push(holder, pushed[holder]++);
      } else if (!running.empty()) {
        std::swap(running[random() % running.size()], running.back());
        queue.finish(running.back());
        running.pop_back();
      }
      while (const auto next = queue.start()) {
        BOOST_REQUIRE(next->job == started[next->holder]++);
        running.push_back(next->holder);
      }
      BOOST_REQUIRE(running.size() <= slots);
    }
    BOOST_TEST((started == pushed && queue.is_idle()), "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(a_quota_refuses_past_a_share_and_takes_back_what_a_claim_held) {
  const Quota quota(100);
  auto first = quota.claim("a", 80);
  BOOST_TEST(!quota.claim("a"));
  const auto second = quota.claim("b", 16);
  BOOST_TEST((first && second && quota.claim("c", 4) && !quota.claim("c", 5)));
  first->take_anyway(50);
  BOOST_TEST(!quota.claim("c"));
  first.reset();
  BOOST_TEST((quota.held_by("a") == 0 && quota.claim("a", 84)));
}

BOOST_AUTO_TEST_CASE(the_shares_of_descriptors_fit_in_any_limit_with_room_to_spare) {
  for (std::size_t limit = 256; limit < 2'000'000; limit += limit / 7) {
    const DescriptorBudget budget = share_descriptors(limit);
    const std::size_t most = budget.journal_files + budget.connections + 3 * budget.outgoing_calls +
                             16 * budget.commands + 4 * budget.relayed_connections;
    BOOST_TEST(most + 16 <= limit);
    BOOST_TEST((budget.commands > 0 && budget.relayed_connections > 0));
  }
}

BOOST_AUTO_TEST_SUITE_END()
