#include "storage/store.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/write_batch.h>

#include <thread>

#include "protocol/base/crypto.hpp"
#include "protocol/base/error.hpp"
#include "storage/log_files.hpp"

namespace helix::storage {
namespace {

void check(const rocksdb::Status& status, std::string_view doing) {
  if (!status.ok()) fail(Code::internal, "cannot {} the journal: {}", doing, status.ToString());
}

/// A chunk is inserted right after the last of its stream, and a new row or index entry near the last of its
/// table or index, so RocksDB can remember those places.
struct Neighbours final : rocksdb::SliceTransform {
  const char* Name() const override { return "Neighbours"; }
  bool InDomain(const rocksdb::Slice& key) const override {
    return key.starts_with("e/") || key.starts_with("t/") || key.starts_with("i/");
  }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    const std::string_view text = key.ToStringView();
    const std::size_t end = text.find('/', 2);
    return text.substr(0, key[0] == 'i' ? text.find('/', end + 1) : end);
  }
};

std::shared_ptr<rocksdb::DB> open_database(const fs::path& folder) {
  const std::shared_ptr<rocksdb::Env> environment = make_log_environment(folder);
  rocksdb::Options options;
  options.env = environment.get();
  options.create_if_missing = true;
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // A restart replays at most this much of the log.
  options.write_buffer_size = 8 << 20;
  options.max_write_buffer_number = 4;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.allow_concurrent_memtable_write = false;
  options.memtable_insert_with_hint_prefix_extractor = std::make_shared<Neighbours>();
  options.compression = rocksdb::kLZ4Compression;
  options.level0_file_num_compaction_trigger = 8;
  options.level_compaction_dynamic_level_bytes = true;
  // Every flush spans nearly all keys, so merging it rewrites the whole of the first level, which is
  // therefore kept small. From there on, files of new events overlap few old ones.
  options.max_bytes_for_level_base = 8 << 20;
  options.target_file_size_base = 2 << 20;
  options.target_file_size_multiplier = 2;
  options.row_cache = rocksdb::NewLRUCache(1 << 20, 0);
  options.max_open_files = 512;
  options.info_log_level = rocksdb::InfoLogLevel::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.db_host_id.clear();  // or every file, and so every backup, would name this machine
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  rocksdb::BlockBasedTableOptions table;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.block_size = 16 << 10;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));

  rocksdb::DB* db = nullptr;
  check(rocksdb::DB::Open(options, folder.string(), &db), "open");
  return {db, [environment](rocksdb::DB* opened) { delete opened; }};
}

void write_rows(rocksdb::DB& db, std::initializer_list<const Changes*> parts, bool synced) {
  std::size_t bytes = 0;
  for (const Changes* rows : parts) {
    for (const auto& [key, value] : *rows) bytes += key.size() + (value ? value->size() : 0) + 16;
  }
  rocksdb::WriteBatch batch(bytes);
  for (const Changes* rows : parts) {
    for (const auto& [key, value] : *rows) check(value ? batch.Put(key, *value) : batch.Delete(key), "write");
  }
  rocksdb::WriteOptions options;
  options.sync = synced;
  check(db.Write(options, &batch), "write");
}

}  // namespace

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
    : StoreView(open_database(folder), std::move(blinding_key), nullptr) {}

void Store::write(const Changes& rows) { write_rows(*db_, {&rows}, true); }

void Store::write_unsynced(const Changes& rows, const Changes& more_rows) {
  write_rows(*db_, {&rows, &more_rows}, false);
}

void Store::sync() { check(db_->SyncWAL(), "sync"); }

void Store::checkpoint(const fs::path& folder) {
  rocksdb::Checkpoint* made = nullptr;
  check(rocksdb::Checkpoint::Create(db_.get(), &made), "copy");
  check(std::unique_ptr<rocksdb::Checkpoint>(made)->CreateCheckpoint(folder.string()), "copy");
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
