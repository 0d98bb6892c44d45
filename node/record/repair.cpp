#include "node/record/repair.hpp"

#include <fcntl.h>

#include <cstdio>
#include <set>

#include "actors/tree/run_log.hpp"
#include "node/vocabulary.hpp"
#include "protocol/base/ids.hpp"
#include "storage/blobs.hpp"
#include "storage/damage.hpp"
#include "storage/data_folder.hpp"
#include "storage/indexing.hpp"
#include "storage/journal.hpp"
#include "storage/replication/replica_rows.hpp"
#include "storage/row_keys.hpp"
#include "storage/salvage.hpp"
#include "storage/streams.hpp"

namespace helix::node {
namespace {

std::optional<std::string> damage_in(const fs::path& journal) {
  try {
    std::ranges::for_each(storage::require_whole_journal(journal).tables, storage::require_whole_table);
    return std::nullopt;
  } catch (const storage::Damage& damage) {
    return damage.finding();
  }
}

/// A run's record and holds, as far as its events are whole.
struct Refolded {
  RunLog log;
  std::uint64_t events = 0;
  bool erased = false;
  bool has_hole = false;
};

Refolded refold(const storage::Reader& rows, const std::string& stream, Repair& repair) {
  Refolded fold{RunLog(stream)};
  const auto apply = [&](const storage::SealedEvent& sealed) {
    const Event event = sealed.event();
    fold.events = sealed.seq;
    fold.erased = fold.erased || sealed.erased;
    if (stream.starts_with("run_")) fold.log.apply(event);
    repair.whole_until = std::max(event.time(), repair.whole_until.value_or(Time{}));
    return true;
  };
  fold.has_hole = !try_result([&] { storage::read_events(rows, stream, 0, apply); }).ok();
  return fold;
}

/// A live run goes on from its last whole event. One that has ended keeps its record and all the events left.
std::string mend_run(storage::Batch& batch, const Refolded& fold, const std::optional<Run>& stored) {
  if (fold.erased || (stored && !stored->is_live())) return "it had ended, and keeps its record and result";
  const Run& run = fold.log.record();
  for (std::string& key : storage::stream_keys(batch, run.id)) {
    if (key > storage::chunk_key(run.id, fold.events)) batch.remove(std::move(key));
  }
  for (const Hold& hold : storage::select<Hold>(batch, {"run", run.id})) {
    if (hold.state == HoldState::pending && !fold.log.pending_holds().contains(hold.id))
      storage::remove(batch, hold);
  }
  if (fold.events == 0) {
    if (stored) storage::remove(batch, *stored);
    return "it is removed, with its holds";
  }
  if (stored != run) storage::put(batch, run);
  for (const auto& [id, hold] : fold.log.pending_holds()) storage::put(batch, hold);
  if (!storage::get<Account>(batch, run.id))
    storage::put(batch, Account{run.id, fold.log.started().budget_usd.value_or(0), run.cost_usd});
  return "it goes on from there";
}

void mend_streams(storage::Batch& batch, const storage::Reader& rows, Repair& repair) {
  std::set<std::string> streams = storage::stream_names(rows);
  storage::scan<Run>(rows, {}, [&](Run& run) { return streams.insert(std::move(run.id)), true; });
  for (Hold& hold : storage::select<Hold>(rows, {"state", std::string(name_of(HoldState::pending))}))
    streams.insert(std::move(hold.run_id));
  for (const std::string& stream : streams) {
    const Refolded fold = refold(rows, stream, repair);
    const auto stored = storage::get<Run>(rows, stream);
    const bool lacks_end = fold.events == 0 || (stored && !stored->is_live() && fold.log.record().is_live());
    std::string fate = stream.starts_with("run_") ? mend_run(batch, fold, stored) : "its records stay in use";
    if (fold.has_hole || lacks_end) repair.broken_streams.push_back({stream, fold.events, std::move(fate)});
  }
}

void remove_broken_artifacts(storage::Batch& batch, const storage::Reader& rows, Repair& repair) {
  storage::scan<Artifact>(rows, {}, [&](const Artifact& artifact) {
    if (try_result([&] { storage::read_blob(rows, artifact.id, artifact.size_bytes); }).ok()) return true;
    storage::remove_blob(batch, artifact.id, artifact.size_bytes);
    storage::remove(batch, artifact);
    repair.lost_artifacts.push_back(fmt::format("{} of {}", artifact.id, artifact.run_id));
    return true;
  });
}

void mend(storage::Journal& journal, Repair& repair) {
  storage::complete_indexes(journal.store());
  storage::Batch batch(journal.durable());
  mend_streams(batch, journal.durable(), repair);
  remove_broken_artifacts(batch, journal.durable(), repair);
  // It may hold what is erased later, and every manifest must then say so.
  storage::put(batch, Backup{new_id("bkp"), repair.kept_in, now()});
  batch.put(storage::kRewindRow, "a repair");
  // A replica that lacks rows which the others have must not follow them, or lead them.
  repair.detached = stored_mark(batch).has_value();
  batch.remove(storage::mark_row(std::nullopt).first);
  Result<> written;
  journal.commit(std::move(batch), [&written](Result<> outcome) { written = std::move(outcome); });
  journal.write_waiting();
  written.value();
}

}  // namespace

Repair repair_journal(const fs::path& data) {
  const storage::DataFolder folder(data);
  const fs::path journal = folder.path() / "journal";
  Repair repair{damage_in(journal)};
  if (!repair.damage) return repair;

  // The new journal is made under the name that the damaged one will have, and then the two change places.
  const fs::path other = folder.path() / new_id("damaged");
  repair.kept_in = other.string();
  try {
    storage::DataFolder::create(other);
    const storage::Losses losses = storage::salvage(journal, other);
    repair.lost_writes = losses.last_writes;
    for (const storage::Range& keys : losses.rows) repair.lost_rows.push_back(storage::describe(keys));
    storage::Journal mended(other, folder.blinding_key(), {}, storage::Journal::Writing::by_hand);
    mend(mended, repair);
  } catch (const std::exception&) {
    fs::remove_all(other);
    throw;
  }
  if (::renameat2(AT_FDCWD, journal.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) != 0) {
    fail(ErrorKind::internal, "cannot exchange {} and its repaired copy {}: {}", journal.string(),
         other.string(), std::generic_category().message(errno));
  }
  sync_path(folder.path());
  return repair;
}

}  // namespace helix::node
