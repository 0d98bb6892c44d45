#pragma once

/// The events that say where in a cluster a mission's work is done.

#include <variant>

#include "protocol/event.hpp"

namespace helix {

/// The work waits for a node, or for a free slot.
struct MissionDelayed {
  static constexpr std::string_view kType = "mission.delayed";
  int attempt = 0;  ///< 0 for the mission's own work
  std::string reason;

  HELIX_FIELDS(ENVELOPE(attempt), reason)
};

/// The attempt has a slot on a node.
struct AttemptPlaced {
  static constexpr std::string_view kType = "attempt.placed";
  int attempt = 0;
  std::string node;
  std::string tie;  ///< why it could only be the home; empty if it could be any

  HELIX_FIELDS(ENVELOPE(attempt, node), tie)
};

/// The attempt's node was lost, or cannot do its work. It is placed again.
struct AttemptDisplaced {
  static constexpr std::string_view kType = "attempt.displaced";
  int attempt = 0;
  std::string node;
  std::string reason;

  HELIX_FIELDS(ENVELOPE(attempt, node), reason)
};

using PlacementNews = std::variant<MissionDelayed, AttemptPlaced, AttemptDisplaced>;

}  // namespace helix
