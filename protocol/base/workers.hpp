#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace helix {

/// Where work goes that blocks, which an actor's own thread must never do. Any thread may call.
class Workers {
 public:
  virtual ~Workers() = default;
  /// `work` must not throw.
  virtual void post(std::function<void()> work) = 0;
};

/// Starts all work at once, adding a thread when none is free; a `WorkLane` gives it a bound. The threads
/// last as long as the pool, so a sandbox may be started from one.
class ThreadPool final : public Workers {
 public:
  /// With `background`, the threads yield the processor to the server's others.
  enum class Priority { normal, background };

  /// `name` is what the system shows for the threads, and has at most 15 bytes.
  explicit ThreadPool(const char* name, Priority priority = Priority::normal)
      : name_(name), priority_(priority) {}
  /// Waits for all posted work.
  ~ThreadPool() override;

  void post(std::function<void()> work) override;

 private:
  void serve();

  const char* const name_;
  const Priority priority_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> waiting_;
  std::size_t idle_ = 0;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

/// At most `width` of a pool's threads, which holders share fairly. A lane of width 1 does its work in order.
/// Work that was posted is still done after the lane has gone.
class WorkLane final : public Workers {
 public:
  WorkLane(Workers& pool, std::size_t width);

  void post(std::function<void()> work) override { post({}, std::move(work)); }
  /// The same, within `holder`'s share.
  void post(const std::string& holder, std::function<void()> work) const;

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace helix
