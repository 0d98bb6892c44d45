#pragma once

/// The journal's writes as entries of the log in etcd. docs/cluster.md gives the bytes.
///
/// etcd's files keep what is deleted, so each entry is encrypted with a key of its own, which is derived one
/// way from the key and the entry before it. A replica keeps only the next key.

#include "protocol/base/fields.hpp"
#include "storage/reader.hpp"

namespace helix::actors {

inline constexpr std::size_t kMaxEntryBytes = 512'000;

/// A place in the log.
struct Mark {
  std::string journal;        ///< the cluster's id
  std::int64_t position = 0;  ///< of the last entry
  std::int64_t bytes = 0;     ///< of all entries so far
  std::string key;            ///< the next entry's, in base64

  void fields(auto&& f) {
    f("journal", journal, kRequired);
    f("position", position, kRequired);
    f("bytes", bytes, kRequired);
    f("key", key, kRequired);
  }
};

/// The start of a new log.
Mark first_mark();

/// Shows, in order, each entry of a batch that follows `mark`, with its position, and moves `mark` on.
void seal_batch(const storage::Changes& rows, Mark& mark,
                const std::function<void(std::int64_t position, std::string entry)>& visit);

/// Turns entries back into rows. A batch that its leader did not finish is left out.
class EntryReader {
 public:
  explicit EntryReader(Mark mark) : read_(mark), whole_(std::move(mark)) {}

  /// Takes the next entry. If that ends a batch, it adds the rows to `rows`. Throws `invalid_params` for an
  /// entry that does not follow the last.
  void take(std::string_view entry, storage::Changes& rows);

  /// After the last entry, and after the last that ended a batch.
  const Mark& read() const { return read_; }
  const Mark& whole() const { return whole_; }

 private:
  Mark read_;
  Mark whole_;
  std::string unfinished_;
};

}  // namespace helix::actors
