/// How an erasure reaches the files of every replica.

#include <future>

#include "actors/replica/copies.hpp"
#include "actors/replica/replica.hpp"
#include "actors/replica/replica_rows.hpp"
#include "storage/journal.hpp"

namespace helix::actors {
namespace {

constexpr Millis kPurgePollPause{25};
constexpr std::chrono::seconds kPurgeGrace{20};

}  // namespace

void Replica::purge_if_asked() {
  const std::int64_t asked = stored_number(store_, storage::kPurgeRow);
  if (purge_begun_.exchange(asked) >= asked) return;
  files_.post([this, asked] {
    const auto purged = try_result([&] {
      withdraw_copies(services_);
      store_.purge();
      store_.write({{storage::kPurgedRow, std::to_string(asked)}});
    });
    if (!purged.ok()) hooks_.quit(purged.error());
  });
}

std::vector<std::string> Replica::purge_replicas() {
  const std::int64_t number = stored_number(store_, storage::kPurgeRow) + 1;
  storage::Batch batch(services_.journal->latest());
  batch.put(storage::kPurgeRow, std::to_string(number));
  std::promise<Result<>> committed;
  services_.journal->commit(std::move(batch),
                            [&](Result<> outcome) { committed.set_value(std::move(outcome)); });
  committed.get_future().get().value();

  const auto began = Steady::now();
  while (stored_number(store_, storage::kPurgedRow) < number) std::this_thread::sleep_for(kPurgePollPause);
  // The others have as much to rewrite, and may be slower.
  for (const auto deadline = Steady::now() + 2 * (Steady::now() - began) + kPurgeGrace;;
       std::this_thread::sleep_for(kPurgePollPause)) {
    std::vector<std::string> unpurged;
    for (const auto& [name, progress] : roster()) {
      if (name != name_ && progress.purged < number) unpurged.push_back(name);
    }
    const auto awaited = [there = linked()](const std::string& name) { return there.contains(name); };
    if (std::ranges::none_of(unpurged, awaited) || Steady::now() > deadline) return unpurged;
  }
}

}  // namespace helix::actors
