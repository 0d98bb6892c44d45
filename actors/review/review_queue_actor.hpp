#pragma once

#include "actors/review/notifier.hpp"
#include "actors/system/actor_system.hpp"
#include "actors/tools/toolbox.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/review.hpp"
#include "protocol/messages/run.hpp"
#include "storage/store.hpp"

namespace helix::actors {

/// The review queue checks verdicts, and owns what goes on beside a hold while it waits: the notices to its
/// reviewer, and the polls for its authorization.
void spawn_review_queue(ActorSystem& system, Reviews& address, const storage::StoreView& durable,
                        const config::Settings& settings, const Toolbox& toolbox, Notifier& notifier,
                        const Runs& runs, Workers& readers);

}  // namespace helix::actors
