#include "actors/node/worker_pool.hpp"

#include <asio/post.hpp>
#include <asio/thread_pool.hpp>

namespace helix::actors {

struct WorkerPool::Threads : asio::thread_pool {
  using thread_pool::thread_pool;
};

WorkerPool::WorkerPool(std::size_t threads) : threads_(std::make_unique<Threads>(threads)) {}

WorkerPool::~WorkerPool() { threads_->join(); }

void WorkerPool::post(std::function<void()> work) { asio::post(threads_->get_executor(), std::move(work)); }

}  // namespace helix::actors
