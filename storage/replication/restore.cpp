#include "storage/replication/restore.hpp"

#include <fmt/format.h>
#include <algorithm>

namespace helix::storage {

std::optional<std::string> restore_obstacle(const Roster& roster, const Positions& positions,
                                            bool has_lost_entries) {
  std::vector<std::string> absent = joined_replicas(roster);
  std::erase_if(absent, [&](const std::string& name) { return positions.contains(name); });
  if (absent.empty() && !has_lost_entries) return std::nullopt;
  const auto& [furthest, position] = *std::ranges::max_element(positions, {}, &Positions::value_type::second);
  const std::string cause = "etcd has been restored to an earlier state";
  if (absent.empty()) {
    return fmt::format("{}, and {} is at entry {}, past the end of its log, so nobody leads. To go on, {}",
                       cause, furthest, position, refounding_steps(furthest));
  }
  return fmt::format(
      "{}, and nobody leads until every replica is there, since one may have writes that etcd has lost: "
      "start "
      "{}. Only if that cannot be done, give up what only the absent have: {}",
      cause, fmt::join(absent, " and "), refounding_steps(furthest));
}

std::string refounding_steps(std::string_view source) {
  return fmt::format(
      "stop all replicas, run `helix cluster detach` on {}, delete `journal` and `node.key` in the others' "
      "data "
      "folders, give all a new etcd_prefix, and start that one first",
      source);
}

}  // namespace helix::storage
