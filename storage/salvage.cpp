#include "storage/salvage.hpp"

#include "storage/damage.hpp"
#include "storage/inspection.hpp"
#include "storage/progress.hpp"
#include "storage/store.hpp"

namespace helix::storage {
namespace {

const std::string kPastEveryKey = "\xff";
constexpr std::size_t kLongestKeyBytes = 256;
constexpr std::size_t kCopiedBytesAtOnce = 4 << 20;

/// Gathers rows for the new store.
class RowCopier final : public rocksdb::WriteBatch::Handler {
 public:
  explicit RowCopier(Store& store) : store_(store) {}

  void Put(const rocksdb::Slice& key, const rocksdb::Slice& value) override { add(key, value.ToString()); }
  void Delete(const rocksdb::Slice& key) override { add(key, std::nullopt); }

  /// Copies the rows of `range`, and returns the key at which they could be read no further, if there is one.
  std::optional<std::string> copy(rocksdb::DB& from, Range range) {
    const std::unique_ptr<rocksdb::Iterator> row(from.NewIterator({}));
    for (row->Seek(range.lower); row->Valid() && row->key().ToStringView() < range.upper; row->Next()) {
      Put(row->key(), row->value());
      range.lower = row->key().ToString() + '\0';
    }
    return row->status().ok() ? std::nullopt : std::optional(range.lower);
  }

  void write() {
    store_.write_unsynced(std::exchange(rows_, {}), {});
    bytes_ = 0;
  }

 private:
  void add(const rocksdb::Slice& key, std::optional<std::string> value) {
    if (key == kWriteNumberRow || key.starts_with("i/")) return;
    bytes_ += key.size() + (value ? value->size() : 0);
    rows_.insert_or_assign(key.ToString(), std::move(value));
    if (bytes_ > kCopiedBytesAtOnce) write();
  }

  Store& store_;
  Changes rows_;
  std::size_t bytes_ = 0;
};

/// The least key after `unreadable` from which rows can be read again. RocksDB does not tell where a bad
/// block ends, so the key is found byte by byte.
std::string next_readable_key(rocksdb::DB& db, const std::string& unreadable) {
  const auto is_readable = [&](const std::string& key) {
    if (key <= unreadable) return false;
    const std::unique_ptr<rocksdb::Iterator> row(db.NewIterator({}));
    row->Seek(key);
    return row->status().ok();
  };
  std::string key;
  while (key.size() < kLongestKeyBytes && !is_readable(key)) {
    key += '\0';
    while (!key.ends_with(kPastEveryKey) && !is_readable(key + kPastEveryKey)) ++key.back();
  }
  return is_readable(key) ? key : key + kPastEveryKey;
}

/// Makes `scratch` a database of the logs and of those tables that are whole, whatever the lists of tables
/// say. Returns whether that is all of them.
bool gather_whole_files(const fs::path& damaged, const fs::path& scratch) {
  bool all = true;
  for (const fs::path& table : files_with(".sst", damaged)) {
    try {
      require_whole_table(table);
      fs::create_hard_link(table, scratch / table.filename());
    } catch (const Damage&) {
      all = false;
    }
  }
  rocksdb::Options options = database_options();
  options.force_consistency_checks = false;
  write_file(scratch / "MANIFEST-000001", "");  // RocksDB repairs no folder that is empty
  check(rocksdb::RepairDB(scratch.string(), options), "repair");
  // Only now, or RocksDB would apply the records that follow a bad one.
  for (const fs::path& log : files_with(".log", damaged)) fs::create_hard_link(log, scratch / log.filename());
  return all;
}

}  // namespace

Losses salvage(const fs::path& damaged, const fs::path& whole) {
  const TempDir scratch(whole.parent_path());
  const bool all_tables_whole = gather_whole_files(damaged, scratch.path());
  const Inspection gathered(scratch.path(), {.keep_batches = true});
  std::uint64_t reached = last_write_in(*gathered.tables);

  // The tables as they are listed give a damaged one's other blocks too, unless the list is out of date.
  std::shared_ptr<rocksdb::DB> listed = gathered.tables;
  bool end_is_known = all_tables_whole;
  if (auto as_listed = try_result([&] { return Inspection(damaged, {}).tables; }); as_listed.ok()) {
    const auto in_listed = try_result([&] { return last_write_in(*as_listed.value()); });
    if (!in_listed.ok() || in_listed.value() >= reached) listed = as_listed.value();
    if (in_listed.ok()) reached = std::max(reached, in_listed.value());
    end_is_known = in_listed.ok();
  }

  Losses losses;
  Store store(whole, "");
  RowCopier copier(store);
  for (std::string from; const auto unreadable = copier.copy(*listed, {from, kPastEveryKey});) {
    from = next_readable_key(*listed, *unreadable);
    copier.copy(*gathered.tables, losses.rows.emplace_back(Range{*unreadable, from}));
    if (from >= kPastEveryKey) break;
  }
  for (const LoggedWrite& write : std::span(gathered.logged).first(gathered.unbroken())) {
    if (write.number > 0 && write.number <= reached) continue;
    if (write.number > reached + 1 && end_is_known) break;
    check(rocksdb::WriteBatch(write.batch).Iterate(&copier), "repair");
    reached = std::max(reached, write.number);
  }
  copier.write();
  store.flush();

  if (const auto progress = try_result([&] { return read_progress(damaged); });
      progress.ok() && progress.value())
    losses.last_writes = std::max(progress.value()->last_write, reached) - reached;
  return losses;
}

std::string describe(const Range& keys) {
  const auto shown = [](std::string key, std::string_view otherwise) {
    std::erase_if(key, [](char byte) { return std::isgraph(static_cast<unsigned char>(byte)) == 0; });
    return key.empty() ? std::string(otherwise) : key;
  };
  return fmt::format("from {} to {}", shown(keys.lower, "the first"), shown(keys.upper, "the last"));
}

}  // namespace helix::storage
