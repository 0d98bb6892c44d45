#pragma once

#include <memory>

#include "protocol/base/async.hpp"
#include "storage/batch.hpp"
#include "storage/store.hpp"

namespace helix::storage {

/// The only format that this version writes. It opens every earlier one too.
inline constexpr int kFormatVersion = 2;

/// The durable record of everything, with one writer thread that syncs all waiting commits together.
/// Every method may be called from any thread.
class Journal {
 public:
  /// Hears, on the writer's thread and in order, of each chunk that has become durable.
  using Listener = std::function<void(std::string_view stream, std::string_view chunk)>;

  /// With `by_hand` there is no writer's thread, and its work is done by whoever calls `write_waiting`.
  enum class Writing { on_a_thread, by_hand };

  /// Opens or creates the journal, and begins a new epoch. `secret` keys the hashes in its keys, so it
  /// must be the same each time.
  Journal(const fs::path& folder, const std::string& secret, Listener listener = {},
          Writing writing = Writing::on_a_thread);
  ~Journal();

  /// Calls `done` once this batch and all before it are on disk; an empty batch just waits for those.
  /// A batch whose streams have moved on is refused whole. The commits of a failed write get
  /// `outcome_unknown`, as only a restart can tell what reached the disk, and every later one is refused.
  void commit(Batch batch, Done<> done);

  /// For `by_hand`: writes the commits that wait, as one group. False if there are none.
  bool write_waiting();

  /// Makes a group's rows durable and puts them in the store, or throws. It blocks the writer's thread.
  using Replicator = std::function<void(const Changes& rows)>;
  /// Has every commit go through `replicator`. Call it before the first commit or `head`. `epoch` replaces
  /// the count of starts, which means nothing among several writers.
  void replicate_through(Replicator replicator, std::uint32_t epoch);
  /// For replication and upkeep, which write no events.
  Store& store();

  /// What is on disk. All that callers are shown comes from here.
  const StoreView& durable() const;

  /// What is on disk or waiting to be. An owner decides on this; its answer waits for its own commit,
  /// which cannot overtake what it read.
  const Reader& latest() const;

  /// The end of a stream in `latest`.
  Head head(std::string_view stream);
  /// Spares the search for the end of a stream whose name has just been made up.
  void note_new(const std::string& stream);

  /// The error that stopped the writer, if one has.
  std::optional<Error> failure() const;

  /// See `Store::purge`. Blocks for as long as rewriting the store takes.
  void purge();
  /// See `Store::checkpoint`.
  void checkpoint(const fs::path& folder);

  /// What the writer has done since the journal was opened.
  struct Totals {
    std::uint64_t commits = 0;
    std::uint64_t syncs = 0;
    std::chrono::duration<double> writing{0};
  };
  Totals totals() const;

  /// Finishes the commits that wait; later ones are dropped unanswered.
  void close();

 private:
  struct Writer;
  std::unique_ptr<Writer> writer_;
};

}  // namespace helix::storage
