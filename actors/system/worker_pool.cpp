#include "actors/system/worker_pool.hpp"

#include <unistd.h>

#include <condition_variable>
#include <thread>
#include <vector>

#include "protocol/base/error.hpp"
#include "protocol/base/fair_share.hpp"

namespace helix::actors {

class WorkerPool::Threads {
 public:
  Threads(std::size_t most, Priority priority) : most_(most), priority_(priority), jobs_(most) {
    constexpr std::size_t kAtFirst = 8;
    const std::lock_guard lock(mutex_);
    while (threads_.size() < std::min(most, kAtFirst)) add_thread();
  }

  ~Threads() {
    std::unique_lock lock(mutex_);
    drained_.wait(lock, [this] { return jobs_.is_idle(); });
    closing_ = true;
    lock.unlock();
    ready_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void post(const std::string& holder, std::function<void()> work) {
    std::unique_lock lock(mutex_);
    jobs_.push(holder, std::move(work));
    wake_another(lock);
  }

 private:
  void add_thread() {
    threads_.emplace_back([this] { serve(); });
  }

  /// Releases the lock.
  void wake_another(std::unique_lock<std::mutex>& lock) {
    const bool is_needed = jobs_.can_start();
    // If the machine has no thread to give, the job waits for one of those that there are.
    if (is_needed && working_ == threads_.size() && working_ < most_) try_result([this] { add_thread(); });
    lock.unlock();
    if (is_needed) ready_.notify_one();
  }

  void serve() {
    constexpr int kBackgroundNiceness = 10;
    // On Linux this changes the calling thread alone.
    if (priority_ == Priority::background) std::ignore = ::nice(kBackgroundNiceness);
    std::unique_lock lock(mutex_);
    for (;;) {
      ready_.wait(lock, [this] { return closing_ || jobs_.can_start(); });
      auto started = jobs_.start();
      if (!started) return;
      ++working_;
      wake_another(lock);
      std::exchange(started->job, {})();
      lock.lock();
      --working_;
      jobs_.finish(started->holder);
      if (jobs_.is_idle()) drained_.notify_all();
    }
  }

  const std::size_t most_;
  const Priority priority_;
  std::mutex mutex_;
  std::condition_variable ready_;
  std::condition_variable drained_;
  FairQueue<std::function<void()>> jobs_;
  std::size_t working_ = 0;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

WorkerPool::WorkerPool(std::size_t threads, Priority priority)
    : threads_(std::make_unique<Threads>(threads, priority)) {}

WorkerPool::~WorkerPool() = default;

void WorkerPool::post(const std::string& holder, std::function<void()> work) {
  threads_->post(holder, std::move(work));
}

}  // namespace helix::actors
