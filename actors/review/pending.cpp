#include "actors/review/pending.hpp"

#include <spdlog/spdlog.h>

#include "actors/node/worker_pool.hpp"
#include "actors/review/notifier.hpp"
#include "actors/tools/mcp/authorization.hpp"
#include "clients/http/loop.hpp"
#include "storage/journal.hpp"
#include "storage/schema.hpp"

namespace helix::actors {

void attend_hold(Services& services, const Hold& hold) {
  notify_reviewer(services, hold);
  await_authorization(services, hold);
}

void attend_pending_holds(Services& services) {
  const std::shared_ptr<storage::StoreView> rows(
      new storage::StoreView(services.journal->durable().snapshot()));
  ++services.chores;
  services.readers->post([&services, rows] {
    const storage::Query pending{
        .index = "state", .value = std::string(name_of(HoldState::pending)), .oldest_first = true};
    const auto outcome = attempt([&] {
      storage::scan<Hold>(*rows, pending, [&](const Hold& hold) {
        attend_hold(services, hold);
        return !services.stopping;
      });
    });
    if (!outcome.ok()) spdlog::error("cannot read the pending holds: {}", outcome.error().what());
    --services.chores;
  });
}

void if_still_pending(Services& services, const std::string& hold_id, Millis delay,
                      std::function<void(const Hold&)> work) {
  ++services.hold_timers;
  services.loop->after(delay, [&services, hold_id, work = std::move(work)] {
    const auto outcome = attempt([&] {
      const auto hold = storage::get<Hold>(services.journal->durable(), hold_id);
      if (hold && hold->state == HoldState::pending && !services.stopping) work(*hold);
    });
    if (!outcome.ok()) spdlog::error("hold {}: {}", hold_id, outcome.error().what());
    --services.hold_timers;
  });
}

}  // namespace helix::actors
