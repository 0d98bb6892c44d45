#pragma once

/// How Helix uses RocksDB. Only this folder's sources include it.

#include <rocksdb/db.h>

#include <vector>

#include "protocol/base/file.hpp"

namespace helix::storage {

/// Every write begins with this row, which holds the write's number. So the tables, and each record of a log,
/// say how far they reach.
inline constexpr std::string_view kWriteNumberRow = "meta/writes";

rocksdb::Options database_options();

/// Throws "cannot DOING the journal: ..." unless the status is good.
void check(const rocksdb::Status& status, std::string_view doing);

/// The number of the last write that the database holds; 0 for none.
std::uint64_t last_write_in(rocksdb::DB& db);

/// The folder's files that have this extension, oldest first.
std::vector<fs::path> files_with(std::string_view extension, const fs::path& folder);
std::uint64_t number_of(const fs::path& file);
std::string log_name(std::uint64_t number);

/// Makes the logs of a journal in format 1 ordinary ones, and checks them as far as that format allows.
/// Throws `Damage` if they have lost a record, and returns false if the last is cut short.
bool take_over_format1_logs(const fs::path& folder);

}  // namespace helix::storage
