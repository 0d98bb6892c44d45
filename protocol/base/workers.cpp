#include "protocol/base/workers.hpp"

#include <pthread.h>
#include <unistd.h>

#include <utility>

#include "protocol/base/error.hpp"
#include "protocol/base/fair_share.hpp"

namespace helix {

ThreadPool::~ThreadPool() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  posted_.notify_all();
  // Work may post more, and so add threads.
  while (!threads_.empty()) {
    auto threads = std::exchange(threads_, {});
    lock.unlock();
    for (std::thread& thread : threads) thread.join();
    lock.lock();
  }
}

void ThreadPool::post(std::function<void()> work) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(std::move(work));
  // If the machine has no thread to give, the work waits for one of those that there are.
  if (waiting_.size() > idle_) try_result([this] { threads_.emplace_back([this] { serve(); }); });
  lock.unlock();
  posted_.notify_one();
}

void ThreadPool::serve() {
  constexpr int kBackgroundNiceness = 10;
  pthread_setname_np(pthread_self(), name_);
  // On Linux this changes the calling thread alone.
  if (priority_ == Priority::background) std::ignore = ::nice(kBackgroundNiceness);
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    ++idle_;
    posted_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    --idle_;
    if (waiting_.empty()) return;
    auto work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    std::exchange(work, {})();
  }
}

struct WorkLane::Queue : std::enable_shared_from_this<Queue> {
  using Jobs = FairQueue<std::function<void()>>;

  Queue(Workers& pool, std::size_t width) : pool(pool), jobs(width) {}

  /// Gives every job that may start a thread. Releases the lock.
  void start_all(std::unique_lock<std::mutex>& lock) {
    std::vector<Jobs::Started> started;
    while (auto next = jobs.start()) started.push_back(std::move(*next));
    lock.unlock();
    for (Jobs::Started& each : started)
      pool.post([self = shared_from_this(), first = std::move(each)]() mutable {
        self->work_from(std::move(first));
      });
  }

  /// The thread stays for as long as a job waits, which is quicker than waking another.
  void work_from(std::optional<Jobs::Started> current) {
    while (current) {
      std::exchange(current->job, {})();
      std::unique_lock lock(mutex);
      jobs.finish(current->holder);
      current = jobs.start();
      start_all(lock);
    }
  }

  Workers& pool;
  std::mutex mutex;
  Jobs jobs;
};

WorkLane::WorkLane(Workers& pool, std::size_t width) : queue_(std::make_shared<Queue>(pool, width)) {}

void WorkLane::post(const std::string& holder, std::function<void()> work) const {
  std::unique_lock lock(queue_->mutex);
  queue_->jobs.push(holder, std::move(work));
  queue_->start_all(lock);
}

}  // namespace helix
