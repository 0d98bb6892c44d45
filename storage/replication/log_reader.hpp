#pragma once

#include "storage/replication/entries.hpp"
#include "storage/replication/shared_log.hpp"

namespace helix::storage {

/// Reads the log onwards from a mark, a bounded share at a time. It blocks, and is for one thread at a time.
class LogReader {
 public:
  /// Hears of the rows of some entries, and of the mark that follows them.
  using Sink = std::function<void(Changes rows, const LogMark& mark)>;

  LogReader(SharedLog& log, const LargeBatches& batches, LogMark start, Sink sink)
      : log_(log), batches_(batches), mark_(std::move(start)), sink_(std::move(sink)) {}

  LogView read();
  /// Gives the sink the entries that `read` last gave. It stops at one whose large batch is not here, and
  /// returns the name of that; call it again once that has been fetched. It throws at one that it cannot
  /// open.
  std::optional<std::string> open(const LogView& view);

  /// The last that the sink has taken.
  const LogMark& mark() const { return mark_; }
  /// Whether more entries may have followed those that were last opened.
  bool is_behind() const { return behind_; }

 private:
  SharedLog& log_;
  const LargeBatches& batches_;
  LogMark mark_;
  const Sink sink_;
  std::int64_t asked_ = 1;
  std::int64_t entries_at_once_ = 1;
  bool behind_ = true;
};

}  // namespace helix::storage
