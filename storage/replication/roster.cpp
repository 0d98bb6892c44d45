#include "storage/replication/roster.hpp"

#include <algorithm>

namespace helix::storage {

std::vector<std::string> joined_replicas(const Roster& roster) {
  std::vector<std::string> names;
  for (const auto& [name, progress] : roster) {
    if (progress.joined) names.push_back(name);
  }
  return names;
}

bool has_quorum(const Roster& roster, const std::set<std::string>& linked) {
  const auto counts = [&](const std::string& name) {
    return linked.contains(name) && !roster.at(name).copying;
  };
  const auto joined = joined_replicas(roster);
  return 2 * std::ranges::count_if(joined, counts) > std::ssize(joined);
}

ReplicaProgress furthest(const Roster& roster) {
  ReplicaProgress found;
  for (const auto& [name, progress] : roster) {
    if (!progress.copying && progress.position > found.position) found = progress;
  }
  return found;
}

ReplicaProgress synced_by_majority(const Roster& roster) {
  std::vector<ReplicaProgress> synced;
  for (const auto& [name, progress] : roster) {
    if (progress.joined) synced.push_back(progress.copying ? ReplicaProgress{} : progress);
  }
  std::ranges::sort(synced, std::greater(), &ReplicaProgress::position);
  return synced.empty() ? ReplicaProgress{} : synced[synced.size() / 2];
}

std::int64_t trim_point(const Roster& roster, const std::set<std::string>& linked) {
  const std::int64_t written = furthest(roster).bytes;
  std::int64_t point = synced_by_majority(roster).position;
  for (const auto& [name, progress] : roster) {
    const bool at_work = progress.copying || linked.contains(name);
    if (written - progress.bytes <= (at_work ? kMaxLogBytes : kLogBytesForAbsent))
      point = std::min(point, progress.position);
  }
  return point;
}

}  // namespace helix::storage
