#pragma once

#include <functional>
#include <memory>

namespace helix::actors {

/// Threads for work that blocks, which an actor's own thread must never do. They last as long as the pool,
/// so a sandbox may be started from one.
class WorkerPool {
 public:
  explicit WorkerPool(std::size_t threads);
  /// Waits for all posted work.
  ~WorkerPool();

  /// `work` must not throw.
  void post(std::function<void()> work);

 private:
  struct Threads;
  std::unique_ptr<Threads> threads_;
};

}  // namespace helix::actors
