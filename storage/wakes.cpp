#include "storage/wakes.hpp"

#include "storage/schema.hpp"

namespace helix::storage {

/// RocksDB steps over deleted entries one by one, so both scans begin beyond the runs that have already
/// woken. Those that are due together wake in the order of their ids.
std::optional<Time> next_wake_after(const Reader& rows, const Run& first) {
  IndexKeys keys(rows, Table<Run>::kName, first.id);
  keys.add_time("wake", first.wake_at.value(), first.agent_id);
  const std::string own = std::move(keys).take().front();
  std::optional<Time> next;
  rows.scan({own + '\0', Range::prefix(own.substr(0, own.rfind('/') + 1)).upper}, [&](auto, auto) {
    next = first.wake_at;
    return false;
  });
  if (next) return next;
  scan_times<Run>(rows, "wake/" + first.agent_id, *first.wake_at, Time::max(), [&](Time wake, auto id) {
    if (id != first.id) next = wake;
    return !next;
  });
  return next;
}

}  // namespace helix::storage
