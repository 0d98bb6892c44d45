#pragma once

#include "protocol/mission.hpp"

namespace helix::cli {

/// A result as a SARIF 2.1.0 log. What is about no one file, the verdict too, is a notification.
Json sarif_of(const MissionResult& result);

}  // namespace helix::cli
