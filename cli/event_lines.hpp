#pragma once

#include "cli/client.hpp"

namespace helix::cli {

/// What to show a person for an event of an agent's run; empty for one that is only bookkeeping.
std::string event_line(const SeenEvent& event);

}  // namespace helix::cli
