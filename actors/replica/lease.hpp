#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "clients/etcd/etcd.hpp"
#include "protocol/base/error.hpp"

namespace helix::actors {

/// An etcd lease, which a thread of its own keeps renewing, and ends once the journal's disk has stalled. Any
/// thread may call.
class Lease {
 public:
  using Clock = std::chrono::steady_clock;

  /// Throws if etcd grants none.
  explicit Lease(clients::Etcd& etcd);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { give_up(); }

  std::int64_t id() const { return id_; }
  /// It is certain to stand until then. A frozen process finds that time past when it wakes.
  Clock::time_point sure_until() const { return sure_until_; }
  /// Ends it at once if etcd can be reached, and otherwise lets it run out.
  void give_up();

 private:
  void keep_renewing(const std::stop_token& stop);
  void revoke();

  clients::Etcd& etcd_;
  std::atomic<Clock::time_point> sure_until_;
  const std::int64_t id_;
  std::jthread thread_;
};

}  // namespace helix::actors
