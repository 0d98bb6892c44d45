#include "storage/inspection.hpp"

#include <rocksdb/wal_filter.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "protocol/base/error.hpp"

namespace helix::storage {
namespace {

constexpr std::size_t kLogBlockBytes = 32768;

/// Where a record of `size` bytes that begins at `offset` ends. Each block gives its part a header.
std::size_t end_of_record(std::size_t offset, std::size_t size) {
  while (size > 0) {
    const std::size_t room = kLogBlockBytes - offset % kLogBlockBytes;
    const std::size_t part = room < kRecordHeaderBytes ? 0 : std::min(size, room - kRecordHeaderBytes);
    offset += std::min(room, kRecordHeaderBytes + part);
    size -= part;
  }
  return offset;
}

struct NumberReader final : rocksdb::WriteBatch::Handler {
  std::uint64_t number = 0;
  bool first = true;

  bool Continue() override { return std::exchange(first, false); }
  void Put(const rocksdb::Slice& key, const rocksdb::Slice& value) override {
    // Nothing may be thrown through RocksDB.
    if (key == kWriteNumberRow) std::from_chars(value.data(), value.data() + value.size(), number);
  }
};

/// Notes each record, and has RocksDB apply none.
struct RecordLister final : rocksdb::WalFilter {
  bool keep_batches = false;
  std::uint64_t first_log = 0;
  std::vector<LoggedWrite> logged;

  const char* Name() const override { return "RecordLister"; }

  void ColumnFamilyLogNumberMap(const std::map<std::uint32_t, std::uint64_t>& first_logs,
                                const std::map<std::string, std::uint32_t>& /*names*/) override {
    first_log = first_logs.at(0);
  }

  WalProcessingOption LogRecordFound(unsigned long long log, const std::string& /*file*/,
                                     const rocksdb::WriteBatch& batch, rocksdb::WriteBatch* /*replacement*/,
                                     bool* /*replaced*/) override {
    NumberReader reader;
    std::uint64_t first_row = 0;
    std::memcpy(&first_row, batch.Data().data(), sizeof first_row);
    if (log >= first_log && batch.Iterate(&reader).ok()) {
      logged.push_back({log, reader.number, first_row, first_row + batch.Count(), batch.GetDataSize(),
                        keep_batches ? batch.Data() : ""});
    }
    return WalProcessingOption::kIgnoreCurrentRecord;
  }
};

}  // namespace

Inspection::Inspection(const fs::path& folder, Options options) {
  const auto lister = std::make_shared<RecordLister>();
  lister->keep_batches = options.keep_batches;
  rocksdb::Options reading = database_options();
  reading.wal_filter = lister.get();
  // The mode that reads on behind a bad record loops for ever at some.
  reading.wal_recovery_mode = options.refuse_bad_records
                                  ? rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords
                                  : rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  // Tables that a repair has gathered lie in no order.
  reading.force_consistency_checks = false;
  rocksdb::DB* db = nullptr;
  if (const auto status = rocksdb::DB::OpenForReadOnly(reading, folder.string(), &db); !status.ok())
    throw Error(ErrorKind::internal, status.ToString());
  tables.reset(db, [lister](rocksdb::DB* opened) { delete opened; });
  first_log = lister->first_log;
  logged = std::move(lister->logged);
}

std::string Inspection::unread(const fs::path& log) const {
  if (number_of(log) < first_log) return {};
  std::size_t end = 0;
  const std::uint64_t number = number_of(log);
  for (const LoggedWrite& write : logged) {
    if (write.log == number) end = end_of_record(end, write.size);
  }
  return end < fs::file_size(log) ? read_file(log).substr(end) : "";
}

std::size_t Inspection::unbroken() const {
  const auto last = std::ranges::adjacent_find(
      logged, [](const LoggedWrite& one, const LoggedWrite& next) { return one.end_row != next.first_row; });
  return last == logged.end() ? logged.size() : static_cast<std::size_t>(last - logged.begin()) + 1;
}

}  // namespace helix::storage
