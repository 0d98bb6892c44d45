#pragma once

#include "actors/services.hpp"
#include "protocol/hold.hpp"

namespace helix::actors {

/// Tells the hold's reviewer by mail or webhook, if the configuration says how and they have not been
/// told already. It retries while the hold is pending, and journals how that ended. It does not block.
void notify_reviewer(Services& services, const Hold& hold);

}  // namespace helix::actors
