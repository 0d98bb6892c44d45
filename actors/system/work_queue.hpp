#pragma once

#include <caf/policy/unprofiled.hpp>
#include <caf/scheduler/coordinator.hpp>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

namespace helix::actors {

/// CAF's scheduling policy: one queue for all workers, which sleep while it is empty. CAF's work stealing
/// polls, which costs a third of a core when idle. Its work sharing wakes a thread for every message, though
/// a run's messages mostly form a chain that one worker follows sooner than another could wake. So here a
/// worker that queues the only job takes it itself, and an actor must not wait for one that it has just sent
/// to.
class WorkQueue : public caf::policy::unprofiled {
 public:
  // NOLINTBEGIN(readability-identifier-naming): CAF's names
  struct coordinator_data {
    explicit coordinator_data(caf::scheduler::abstract_coordinator* /*owner*/) {}
    std::mutex mutex;
    std::condition_variable filled;
    std::deque<caf::resumable*> jobs;
  };
  struct worker_data {
    explicit worker_data(caf::scheduler::abstract_coordinator* /*owner*/) {}
  };
  // NOLINTEND(readability-identifier-naming)

  void central_enqueue(auto* coordinator, caf::resumable* job) {
    coordinator_data& queue = coordinator->data();
    std::unique_lock lock(queue.mutex);
    queue.jobs.push_back(job);
    if (is_worker() && queue.jobs.size() == 1) return;
    lock.unlock();
    queue.filled.notify_one();
  }
  void external_enqueue(auto* worker, caf::resumable* job) { central_enqueue(worker->parent(), job); }
  void internal_enqueue(auto* worker, caf::resumable* job) { central_enqueue(worker->parent(), job); }
  void resume_job_later(auto* worker, caf::resumable* job) { central_enqueue(worker->parent(), job); }

  caf::resumable* dequeue(auto* worker) {
    is_worker() = true;
    coordinator_data& queue = worker->parent()->data();
    std::unique_lock lock(queue.mutex);
    queue.filled.wait(lock, [&queue] { return !queue.jobs.empty(); });
    caf::resumable* job = queue.jobs.front();
    queue.jobs.pop_front();
    return job;
  }

  void foreach_resumable(auto* /*worker*/, auto /*visit*/) {}
  void foreach_central_resumable(auto* coordinator, auto visit) {
    for (caf::resumable* job : std::exchange(coordinator->data().jobs, {})) visit(job);
  }

 private:
  static bool& is_worker() {
    thread_local bool flag = false;
    return flag;
  }
};

}  // namespace helix::actors
