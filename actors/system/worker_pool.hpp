#pragma once

#include <functional>
#include <memory>
#include <string>

namespace helix::actors {

/// Threads for work that blocks, which an actor's own thread must never do. They last as long as the pool,
/// so a sandbox may be started from one.
class WorkerPool {
 public:
  /// With `background`, the threads yield the processor to the server's others.
  enum class Priority { normal, background };

  explicit WorkerPool(std::size_t threads, Priority priority = Priority::normal);
  /// Waits for all posted work.
  ~WorkerPool();

  /// `work` must not throw.
  void post(std::function<void()> work) { post({}, std::move(work)); }
  /// The same, within `holder`'s fair share of the threads.
  void post(const std::string& holder, std::function<void()> work);

 private:
  class Threads;
  std::unique_ptr<Threads> threads_;
};

}  // namespace helix::actors
