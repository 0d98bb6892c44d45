#include "storage/table.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>

#include "protocol/base/text.hpp"

namespace helix::storage {
namespace {

/// An id as it sorts. Generated ids rise with time; names, such as those of configured agents, come
/// before them all.
std::string sortable(std::string_view id) {
  const bool generated = id.size() == 30 && id[3] == '_' && id[4] == '0';
  return (generated ? "" : "!") + std::string(id);
}

std::string index_prefix(std::string_view table, std::string_view index, std::string_view value) {
  return fmt::format(FMT_COMPILE("i/{}/{}/{}/"), table, index, value);
}

std::string time_value(Time time) {
  return fmt::format(FMT_COMPILE("{:015}"), time.time_since_epoch().count());
}

}  // namespace

void IndexKeys::add(std::string_view index, std::string_view value) {
  keys_.push_back(index_prefix(table_, index, value) + sortable(id_));
}

void IndexKeys::add_time(std::string_view index, Time time, std::string_view value) {
  add(index, value.empty() ? time_value(time) : fmt::format("{}/{}", value, time_value(time)));
}

void IndexKeys::add_unique_hash(std::string_view index, std::string_view blinded_value) {
  keys_.push_back(index_prefix(table_, index, blinded_value));
}

void IndexKeys::add_subjects(const std::vector<std::string>& subject_ids, std::string_view index) {
  for (const std::string& subject : subject_ids) add(index, rows_.blind(subject));
}

void refuse_missing(std::string_view table, std::string_view id) {
  fail(ErrorKind::not_found, "there is no {} \"{}\"", table, clip(id, 80));
}

namespace detail {

std::string row_key(std::string_view table, std::string_view id) {
  return fmt::format(FMT_COMPILE("t/{}/{}"), table, sortable(id));
}

std::string unique_key(const Reader& rows, std::string_view table, std::string_view index,
                       std::string_view value) {
  return index_prefix(table, index, rows.blind(value));
}

void reindex(Batch& batch, std::string_view id, const std::vector<std::string>& before,
             const std::vector<std::string>& after) {
  for (const std::string& key : before) {
    if (std::ranges::find(after, key) == after.end()) batch.remove(key);
  }
  for (const std::string& key : after) {
    if (std::ranges::find(before, key) == before.end()) batch.put(key, std::string(id));
  }
}

void scan_records(const Reader& rows, std::string_view table, const Query& query,
                  const std::function<bool(std::string_view)>& visit) {
  const bool indexed = !query.index.empty();
  Range range =
      Range::prefix(indexed ? index_prefix(table, query.index, query.value) : fmt::format("t/{}/", table));
  range.reverse = !query.oldest_first;
  if (!query.after.empty()) {
    const std::string last = range.lower + sortable(query.after);
    range.reverse ? range.upper = last : range.lower = last + '\0';
  }
  rows.scan(range, [&](std::string_view, std::string_view value) {
    if (!indexed) return visit(value);
    const auto row = rows.get(row_key(table, value));
    return !row || visit(*row);
  });
}

std::size_t count_entries(const Reader& rows, std::string_view table, const Query& query) {
  std::size_t entries = 0;
  rows.scan(Range::prefix(index_prefix(table, query.index, query.value)), [&](auto, auto) {
    ++entries;
    return true;
  });
  return entries;
}

void scan_times(const Reader& rows, std::string_view table, std::string_view index, Time from, Time before,
                const std::function<bool(Time, std::string_view)>& visit) {
  const Range range{index_prefix(table, index, time_value(from)),
                    index_prefix(table, index, time_value(before))};
  const std::size_t time_at = index_prefix(table, index, "").size() - 1;
  rows.scan(range, [&](std::string_view key, std::string_view id) {
    Millis::rep millis = 0;
    std::from_chars(key.begin() + time_at, key.end(), millis);
    return visit(Time(Millis(millis)), id);
  });
}

}  // namespace detail
}  // namespace helix::storage
