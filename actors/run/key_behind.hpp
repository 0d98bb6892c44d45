#pragma once

#include "actors/services.hpp"
#include "protocol/events/run.hpp"

namespace helix::actors {

/// Whose share of the server a run's work counts against: `schedule`, or the `Principal::holder` of whoever
/// started its top run.
std::string key_behind(Services& services, const Run& run, const RunStarted& started);

}  // namespace helix::actors
