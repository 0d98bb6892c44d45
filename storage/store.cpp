#include "storage/store.hpp"

#include <rocksdb/listener.h>
#include <rocksdb/transaction_log.h>
#include <rocksdb/utilities/checkpoint.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "protocol/base/crypto.hpp"
#include "protocol/base/error.hpp"
#include "storage/damage.hpp"
#include "storage/database.hpp"
#include "storage/disk_watch.hpp"
#include "storage/progress.hpp"
#include "storage/row_keys.hpp"

namespace helix::storage {
namespace {

/// Reading this much takes a few hundredths of a second.
constexpr std::uintmax_t kTableBytesCheckedAtOnce = 64 << 20;

struct LogChanges final : rocksdb::EventListener {
  std::atomic<bool> seen = true;
  void OnMemTableSealed(const rocksdb::MemTableInfo& /*info*/) override { seen = true; }
};

}  // namespace

struct Store::State {
  explicit State(fs::path journal) : folder(std::move(journal)) {}

  const fs::path folder;
  const std::shared_ptr<LogChanges> log_changes = std::make_shared<LogChanges>();
  std::vector<fs::path> unchecked_tables;  ///< oldest first

  std::mutex writing;  ///< writes are numbered in the order in which they reach the log
  std::uint64_t last_write = 0;
  std::optional<ProgressFile> progress;

  void check_some_tables() {
    for (std::uintmax_t bytes = 0; bytes < kTableBytesCheckedAtOnce && !unchecked_tables.empty();) {
      bytes += require_whole_table(unchecked_tables.back());
      unchecked_tables.pop_back();
    }
  }

  /// RocksDB discards whatever it cannot use as it opens, so all is checked first.
  std::shared_ptr<rocksdb::DB> open() {
    WholeJournal found = require_whole_journal(folder);
    unchecked_tables = std::move(found.tables);
    check_some_tables();

    rocksdb::Options options = database_options();
    options.create_if_missing = true;
    options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
    options.listeners.push_back(log_changes);
    progress.emplace(folder);
    rocksdb::DB* opened = nullptr;
    check(rocksdb::DB::Open(options, folder.string(), &opened), "open");
    std::shared_ptr<rocksdb::DB> db(opened);
    last_write = last_write_in(*db);
    if (last_write < found.last_write) refuse_damage(folder.string(), "changed while it was being opened");
    if (found.may_be_wound_back) {
      const Changes note{rewind_row("a log that was cut short")};
      write(*db, {&note}, true);
    }
    return db;
  }

  void write(rocksdb::DB& db, std::initializer_list<const Changes*> parts, bool synced) {
    std::size_t bytes = 64;
    for (const Changes* rows : parts) {
      for (const auto& [key, value] : *rows) bytes += key.size() + (value ? value->size() : 0) + 16;
    }
    rocksdb::WriteBatch batch(bytes);
    const std::lock_guard lock(writing);
    check(batch.Put(kWriteNumberRow, std::to_string(last_write + 1)), "write");
    for (const Changes* rows : parts) {
      for (const auto& [key, value] : *rows)
        check(value ? batch.Put(key, *value) : batch.Delete(key), "write");
    }
    rocksdb::WriteOptions options;
    options.sync = synced;
    const DiskWait wait(bytes);
    check(db.Write(options, &batch), "write");
    ++last_write;
    if (synced) note_synced(db, last_write);
  }

  /// Call it under the mutex.
  void note_synced(rocksdb::DB& db, std::uint64_t number) {
    std::unique_ptr<rocksdb::LogFile> log;
    if (log_changes->seen.exchange(false) && db.GetCurrentWalFile(&log).ok())
      progress->note_log(log->LogNumber());
    progress->advance(number);
  }

  std::uint64_t written() {
    const std::lock_guard lock(writing);
    return last_write;
  }
};

StoreView::~StoreView() {
  if (snapshot_ != nullptr) db_->ReleaseSnapshot(snapshot_);
}

std::optional<std::string> StoreView::get(std::string_view key) const {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot_;
  std::string value;
  const rocksdb::Status status = db_->Get(options, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  check(status, "read");
  return value;
}

void StoreView::scan(const Range& range, const RowVisitor& visit) const {
  if (range.lower >= range.upper) return;
  const rocksdb::Slice lower(range.lower);
  const rocksdb::Slice upper(range.upper);
  rocksdb::ReadOptions options;
  options.snapshot = snapshot_;
  options.iterate_lower_bound = &lower;
  options.iterate_upper_bound = &upper;
  const std::unique_ptr<rocksdb::Iterator> row(db_->NewIterator(options));
  range.reverse ? row->SeekToLast() : row->Seek(lower);
  while (row->Valid() && visit(row->key().ToStringView(), row->value().ToStringView())) {
    range.reverse ? row->Prev() : row->Next();
  }
  check(row->status(), "read");
}

std::string StoreView::blind(std::string_view text) const {
  return to_hex(std::string_view(sha256({blinding_key_, text})).substr(0, 16));
}

StoreView StoreView::snapshot() const { return {db_, blinding_key_, db_->GetSnapshot()}; }

Store::Store(const fs::path& folder, std::string blinding_key)
    : Store(std::make_unique<State>(folder), std::move(blinding_key)) {}

Store::Store(std::unique_ptr<State> state, std::string blinding_key)
    : StoreView(state->open(), std::move(blinding_key), nullptr), state_(std::move(state)) {}

Store::~Store() {
  try_result([this] { flush(); });
}

void Store::write(const Changes& rows) { state_->write(*db_, {&rows}, true); }

void Store::write_unsynced(const Changes& rows, const Changes& more_rows) {
  state_->write(*db_, {&rows, &more_rows}, false);
}

void Store::sync() {
  const std::uint64_t number = state_->written();
  const DiskWait wait;
  check(db_->SyncWAL(), "sync");
  const std::lock_guard lock(state_->writing);
  state_->note_synced(*db_, number);
}

void Store::sync_progress() { state_->progress->sync(); }

void Store::flush() {
  sync();
  check(db_->Flush({}), "flush");
  sync_progress();
}

void Store::check_more_tables() { state_->check_some_tables(); }

void Store::checkpoint(const fs::path& folder) {
  const std::uint64_t number = state_->written();
  rocksdb::Checkpoint* made = nullptr;
  check(rocksdb::Checkpoint::Create(db_.get(), &made), "copy");
  check(std::unique_ptr<rocksdb::Checkpoint>(made)->CreateCheckpoint(folder.string()), "copy");
  ProgressFile progress(folder);
  progress.advance(number);
  progress.sync();
}

void Store::purge() {
  const auto wait_until = [this](const std::string& property, auto is_clear) {
    for (std::uint64_t value = 0; db_->GetIntProperty(property, &value) && !is_clear(value);) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  };
  // Compaction keeps whatever a snapshot can see.
  const auto erased_at = db_->GetLatestSequenceNumber();
  wait_until(rocksdb::DB::Properties::kOldestSnapshotSequence,
             [&](std::uint64_t oldest) { return oldest == 0 || oldest >= erased_at; });
  check(db_->Flush({}), "purge");
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
  check(db_->CompactRange(options, nullptr, nullptr), "purge");
  // A replaced file stays until the last scan that began before the compaction has ended.
  wait_until(rocksdb::DB::Properties::kNumLiveVersions, [](std::uint64_t versions) { return versions <= 1; });
}

}  // namespace helix::storage
