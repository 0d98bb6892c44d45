#include "actors/replica/lease.hpp"

#include "storage/disk_watch.hpp"

namespace helix::actors {
namespace {

/// The least that etcd grants with its default timing. It sets the time of a failover.
constexpr std::chrono::seconds kLeaseLife{2};
constexpr Millis kRenewalInterval{300};
constexpr Millis kRenewalRetryPause{30};

}  // namespace

Lease::Lease(clients::Etcd& etcd)
    : etcd_(etcd),
      sure_until_(Clock::now() + kLeaseLife),
      id_(etcd.grant_lease(kLeaseLife)),
      thread_([this](const std::stop_token& stop) { keep_renewing(stop); }) {}

void Lease::keep_renewing(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  for (Millis pause = kRenewalInterval;
       !stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });) {
    if (storage::disk_stall()) return revoke();
    const auto asked_at = Clock::now();
    const auto life = try_result([this] { return etcd_.renew_lease(id_); });
    pause = life.ok() ? kRenewalInterval : kRenewalRetryPause;
    if (life.ok()) sure_until_ = asked_at + life.value();
  }
}

void Lease::give_up() {
  if (!thread_.request_stop()) return;
  thread_.join();
  revoke();
}

void Lease::revoke() {
  sure_until_ = Clock::time_point{};
  try_result([this] { etcd_.revoke_lease(id_); });
}

}  // namespace helix::actors
