#include "actors/replica/log_reader.hpp"

namespace helix::actors {
namespace {

constexpr std::int64_t kBytesAtOnce = 4 << 20;
constexpr std::int64_t kMaxEntriesAtOnce = 128;

}  // namespace

LogView LogReader::read(const Mark& mark) {
  // After a failure, as few as cannot be too many.
  asked_ = std::exchange(entries_at_once_, 1);
  return log_.read(mark.position, asked_);
}

void LogReader::open(const LogView& view, Mark mark, const Sink& sink) {
  storage::Changes rows;
  std::int64_t given_bytes = mark.bytes;
  std::int64_t largest = 1;
  for (const std::string& entry : view.entries) {
    largest = std::max(largest, std::ssize(entry));
    open_entry(entry, mark, annexes_, rows);
    if (&entry != &view.entries.back() && mark.bytes - given_bytes <= kBytesAtOnce) continue;
    given_bytes = mark.bytes;
    sink(std::exchange(rows, {}), mark);
  }
  behind_ = std::ssize(view.entries) == asked_;
  entries_at_once_ = std::min({kBytesAtOnce / largest, 4 * asked_, kMaxEntriesAtOnce});
}

}  // namespace helix::actors
