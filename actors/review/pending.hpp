#pragma once

/// What goes on beside a hold while it waits: telling its reviewer, and watching for Civic's authorization.

#include "actors/services.hpp"
#include "protocol/hold.hpp"

namespace helix::actors {

/// Call it once a new hold is on disk. It does not block.
void attend_hold(Services& services, const Hold& hold);

/// Takes up again the holds that were pending when the server last stopped. They are read in the background,
/// as they stand at the call, so that a hold which is made later is not attended twice.
void attend_pending_holds(Services& services);

/// After `delay`, runs `work` on the network's thread, unless the hold has been decided by then.
void if_still_pending(Services& services, const std::string& hold_id, Millis delay,
                      std::function<void(const Hold&)> work);

}  // namespace helix::actors
