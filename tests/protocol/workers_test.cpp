#include "protocol/base/workers.hpp"

#include <boost/test/unit_test.hpp>
#include <latch>

using namespace helix;

BOOST_AUTO_TEST_CASE(a_pool_starts_all_its_work_at_once_and_finishes_it_before_it_goes) {
  constexpr int kJobs = 20;
  std::latch all_begun(kJobs);
  std::atomic<int> ended = 0;
  {
    ThreadPool pool("test");
    for (int job = 0; job < kJobs; ++job) {
      pool.post([&] {
        all_begun.arrive_and_wait();
        pool.post([&] { ++ended; });
      });
    }
  }
  BOOST_TEST(ended == kJobs);
}

BOOST_AUTO_TEST_CASE(a_lane_keeps_to_its_width_and_one_of_width_one_to_its_order) {
  std::vector<int> order;
  std::atomic<int> running = 0;
  std::atomic<bool> exceeded = false;
  {
    ThreadPool pool("test");
    WorkLane serial(pool, 1);
    WorkLane wide(pool, 3);
    for (int job = 0; job < 1000; ++job) {
      serial.post([&order, job] { order.push_back(job); });
      wide.post(std::to_string(job % 7), [&] {
        if (++running > 3) exceeded = true;
        std::this_thread::yield();
        --running;
      });
    }
  }
  BOOST_TEST((order.size() == 1000 && std::ranges::is_sorted(order) && !exceeded));
}
