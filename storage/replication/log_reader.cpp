#include "storage/replication/log_reader.hpp"

#include <ranges>

namespace helix::storage {
namespace {

constexpr std::int64_t kBytesAtOnce = 4 << 20;
constexpr std::int64_t kMaxEntriesAtOnce = 128;

}  // namespace

LogView LogReader::read() {
  // After a failure, as few as cannot be too many.
  asked_ = std::exchange(entries_at_once_, 1);
  return log_.read(mark_.position, asked_);
}

std::optional<std::string> LogReader::open(const LogView& view) {
  Changes rows;
  LogMark opened = mark_;
  for (const std::string& entry : view.entries | std::views::drop(mark_.position - view.after)) {
    auto missing = open_entry(entry, opened, batches_, rows);
    const bool is_due =
        missing || &entry == &view.entries.back() || opened.bytes - mark_.bytes > kBytesAtOnce;
    if (is_due && opened.position > mark_.position) {
      sink_(std::exchange(rows, {}), opened);
      mark_ = opened;
    }
    if (missing) return missing;
  }
  std::int64_t largest = 1;
  for (const std::string& entry : view.entries) largest = std::max(largest, std::ssize(entry));
  behind_ = std::ssize(view.entries) == asked_;
  entries_at_once_ = std::min({kBytesAtOnce / largest, 4 * asked_, kMaxEntriesAtOnce});
  return std::nullopt;
}

}  // namespace helix::storage
