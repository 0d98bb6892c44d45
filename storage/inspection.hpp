#pragma once

#include <memory>

#include "storage/database.hpp"

namespace helix::storage {

inline constexpr std::size_t kRecordHeaderBytes = 7;

/// One write, as a log holds it.
struct LoggedWrite {
  std::uint64_t log = 0;
  std::uint64_t number = 0;  ///< 0 in format 1
  /// RocksDB's own count of rows, at its first and past its last.
  std::uint64_t first_row = 0;
  std::uint64_t end_row = 0;
  std::size_t size = 0;
  std::string batch;  ///< empty unless asked for
};

/// A look at a journal's tables and logs, each apart from the other. It changes no file.
struct Inspection {
  struct Options {
    bool keep_batches = false;
    /// Otherwise the reading ends at a bad record.
    bool refuse_bad_records = false;
  };

  /// Throws if the tables cannot be opened.
  Inspection(const fs::path& folder, Options options);

  /// How many of `logged` follow on one another from the first.
  std::size_t unbroken() const;

  /// What a log holds behind the last of its records that was read. It is empty for a log that is out of use.
  std::string unread(const fs::path& log) const;

  std::shared_ptr<rocksdb::DB> tables;
  std::uint64_t first_log = 0;      ///< all that earlier logs held is in the tables
  std::vector<LoggedWrite> logged;  ///< the good records of that log and later ones
};

}  // namespace helix::storage
