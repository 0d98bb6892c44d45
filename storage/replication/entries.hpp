#pragma once

/// The journal's writes as entries of the log in etcd, one for each batch. docs/replication.md gives the
/// bytes.
///
/// etcd's files keep what is deleted, so each entry is encrypted with a key of its own, which is derived one
/// way from the key and the entry before it. A replica keeps only the next key.

#include "protocol/base/fields.hpp"
#include "protocol/base/file.hpp"
#include "storage/reader.hpp"

namespace helix::storage {

inline constexpr std::size_t kMaxEntryBytes = 512'000;

/// A place in the log.
struct LogMark {
  std::string journal;        ///< the cluster's id
  std::int64_t position = 0;  ///< of the last entry
  std::int64_t bytes = 0;     ///< of all entries so far, with their large batches
  std::string key;            ///< the next entry's, in base64

  HELIX_FIELDS(REQUIRED(journal, position, bytes, key))
};

/// A batch that is too large for etcd is a *large batch*: a file that the replicas hand each other, and to
/// which its entry holds the key.
class LargeBatches {
 public:
  virtual ~LargeBatches() = default;
  /// Has `write` make the file, and returns its name once a majority of the replicas have synced it.
  virtual std::string spread(std::int64_t position, const std::function<void(const fs::path&)>& write) = 0;
  virtual fs::path path_of(const std::string& name) const = 0;
};

/// The start of a new log.
LogMark first_mark();

/// The entry that follows `mark`, which it moves on.
std::string seal_entry(const Changes& rows, LogMark& mark, LargeBatches& batches);

/// Adds the rows of the entry that follows `mark`, and moves that on. Throws `invalid_params` for an entry
/// that does not follow it. If its large batch must be fetched first, it only returns the name of that.
std::optional<std::string> open_entry(std::string_view entry, LogMark& mark, const LargeBatches& batches,
                                      Changes& rows);

}  // namespace helix::storage
