#include "storage/database.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include <algorithm>

#include "protocol/base/descriptors.hpp"
#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::storage {
namespace {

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

}  // namespace

rocksdb::Options database_options() {
  rocksdb::Options options;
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
  options.max_open_files = static_cast<int>(descriptor_budget().journal_files);
  options.info_log_level = rocksdb::InfoLogLevel::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.db_host_id.clear();  // or every file, and so every backup, would name this machine
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  rocksdb::BlockBasedTableOptions table;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.block_size = 16 << 10;
  // The defaults rise with RocksDB's version, and a build with an older one could not read the result.
  table.format_version = 5;
  table.checksum = rocksdb::kXXH3;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

void check(const rocksdb::Status& status, std::string_view doing) {
  if (!status.ok()) fail(ErrorKind::internal, "cannot {} the journal: {}", doing, status.ToString());
}

std::uint64_t last_write_in(rocksdb::DB& db) {
  std::string number;
  const rocksdb::Status status = db.Get({}, kWriteNumberRow, &number);
  if (status.IsNotFound()) return 0;
  check(status, "read");
  return whole_number<std::uint64_t>(number, "the journal's count of writes");
}

std::vector<fs::path> files_with(std::string_view extension, const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() == extension) files.push_back(file);
  }
  std::ranges::sort(files, {}, number_of);
  return files;
}

std::uint64_t number_of(const fs::path& file) { return std::strtoull(file.stem().c_str(), nullptr, 10); }

std::string log_name(std::uint64_t number) { return fmt::format("{:06}.log", number); }

}  // namespace helix::storage
