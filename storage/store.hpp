#pragma once

#include <memory>

#include "protocol/base/file.hpp"
#include "storage/reader.hpp"

namespace rocksdb {
class DB;
class Snapshot;
}  // namespace rocksdb

namespace helix::storage {

/// Reads a RocksDB database as it is now, or as it was at one moment. Any thread may use it.
class StoreView : public Reader {
 public:
  StoreView(const StoreView&) = delete;
  StoreView& operator=(const StoreView&) = delete;
  ~StoreView() override;

  std::optional<std::string> get(std::string_view key) const override;
  void scan(const Range& range, const RowVisitor& visit) const override;
  std::string blind(std::string_view text) const override;

  /// Keep it briefly: a purge waits for every earlier snapshot to go.
  StoreView snapshot() const;

 protected:
  StoreView(std::shared_ptr<rocksdb::DB> db, std::string blinding_key, const rocksdb::Snapshot* snapshot)
      : db_(std::move(db)), blinding_key_(std::move(blinding_key)), snapshot_(snapshot) {}

  std::shared_ptr<rocksdb::DB> db_;

 private:
  std::string blinding_key_;
  const rocksdb::Snapshot* snapshot_;
};

/// The database itself. A row can be read only once it is on disk.
class Store final : public StoreView {
 public:
  /// Opens or creates it. A last write that was never acknowledged may be dropped. Any other damage throws an
  /// error that names the file, and nothing in the folder is changed.
  Store(const fs::path& folder, std::string blinding_key);
  ~Store() override;

  /// Writes atomically, and returns once the rows are synced.
  void write(const Changes& rows);
  /// For rows that are already durable elsewhere. A crash of the machine may lose the last of them, until
  /// `sync` has returned.
  void write_unsynced(const Changes& rows, const Changes& more_rows);
  void sync();
  /// After this, not even a power cut and damage to the log together can drop a synced write unnoticed.
  void sync_progress();
  /// Leaves nothing only in the log.
  void flush();

  /// Opening checks the newest tables. Each call, from one thread, checks some more, and throws if one is
  /// damaged.
  void check_more_tables();

  /// Rewrites the files, so that no overwritten or deleted value is left in them.
  void purge();

  /// Makes `folder`, which must not exist, a database with all that is written so far. Writes go on
  /// meanwhile.
  void checkpoint(const fs::path& folder);

 private:
  struct State;
  Store(std::unique_ptr<State> state, std::string blinding_key);

  std::unique_ptr<State> state_;
};

}  // namespace helix::storage
