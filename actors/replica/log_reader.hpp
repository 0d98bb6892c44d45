#pragma once

#include "actors/replica/entries.hpp"
#include "actors/replica/shared_log.hpp"

namespace helix::actors {

/// Reads the log onwards from a mark, a bounded share at a time.
class LogReader {
 public:
  /// Hears of the rows of some entries, and of the mark that follows them.
  using Sink = std::function<void(storage::Changes rows, const Mark& mark)>;

  LogReader(SharedLog& log, LargeBatches& annexes) : log_(log), annexes_(annexes) {}

  LogView read(const Mark& mark);
  /// Opens the entries that `read` gave for this mark. It throws at the first that it cannot.
  void open(const LogView& view, Mark mark, const Sink& sink);
  /// Whether more entries may have followed those that were last opened.
  bool is_behind() const { return behind_; }

 private:
  SharedLog& log_;
  LargeBatches& annexes_;
  std::int64_t asked_ = 1;
  std::int64_t entries_at_once_ = 1;
  bool behind_ = true;
};

}  // namespace helix::actors
