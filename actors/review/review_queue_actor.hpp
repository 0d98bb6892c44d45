#pragma once

#include "actors/review/notifier.hpp"
#include "actors/system/actor_system.hpp"
#include "actors/tools/toolbox.hpp"
#include "config/config.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/review.hpp"
#include "protocol/messages/run.hpp"
#include "storage/reader.hpp"
#include "storage/store.hpp"

namespace helix::actors {

struct ReviewQueueParts {
  const storage::StoreView& durable;
  const config::Settings& settings;
  const Toolbox& toolbox;
  Notifier& notifier;
  const Runs& runs;
  Workers& readers;
};

/// The review queue checks verdicts, and owns what goes on beside a hold while it waits: the notices to its
/// reviewer, and the polls for its authorization.
void spawn_review_queue(ActorSystem& system, Reviews& address, const ReviewQueueParts& parts);

/// Throws unless `caller` is the hold's reviewer, and this verdict is one that can be given on it.
void check_verdict(const storage::Reader& rows, const config::Config& config, const Toolbox& toolbox,
                   const Hold& hold, const HoldAnswer& verdict, const std::string& caller);

}  // namespace helix::actors
