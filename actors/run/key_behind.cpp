#include "actors/run/key_behind.hpp"

#include "actors/access/keys.hpp"
#include "storage/journal.hpp"
#include "storage/streams.hpp"

namespace helix::actors {

std::string key_behind(Services& services, const Run& run, const RunStarted& started) {
  const storage::Reader& rows = services.journal->durable();
  std::string name = started.started_by;
  // If a read fails, the name found so far has a share of its own.
  attempt([&] {
    if (!run.ancestor_run_ids.empty()) {
      storage::read_events(rows, run.top_run_id(), 0, [&name](const storage::SealedEvent& first) {
        name = first.event().payload()["started_by"].string(name);
        return false;
      });
    }
    const auto key = name == kOwner ? std::nullopt : storage::find<Key>(rows, "name", name);
    if (!key || key->parent_id == kOwner) return;
    if (const auto chain = working_chain(rows, *key, now()); !chain.empty()) name = chain.back().name;
  });
  return name;
}

}  // namespace helix::actors
