#pragma once

#include "storage/table.hpp"

namespace helix::storage {

inline constexpr int kDefaultPageSize = 50;
inline constexpr int kMaxPageSize = 200;
/// Of a page's records as JSON. A page always has one, however large.
inline constexpr std::size_t kMaxListPageBytes = 4 << 20;

/// The `cursor` and `limit` of a list call.
struct PageRequest {
  std::string cursor;
  int limit = kDefaultPageSize;

  HELIX_FIELDS(cursor, limit)
  void validate() const {
    if (!cursor.empty() && cursor.find('_') != 3)
      fail(ErrorKind::invalid_params, "cursor is not one that a page gave");
    if (limit < 1) fail(ErrorKind::invalid_params, "limit must be at least 1");
  }
};

template <class T>
struct Page {
  std::vector<T> items;
  std::optional<std::string> next_cursor;

  /// Under `name`, as the Python SDK's callers read it, and as `items`, as the TypeScript SDK declares it.
  Json json(std::string_view name) const {
    const Json list = to_json(items);
    return json_object(name, list, "next_cursor", next_cursor, "items", list, "cursor", next_cursor);
  }
};

/// The next records of a query that `keep` accepts.
template <class T>
Page<T> read_page(const Reader& rows, Query query, const PageRequest& request,
                  const std::function<bool(const T&)>& keep = {}) {
  const auto limit = static_cast<std::size_t>(std::min(request.limit, kMaxPageSize));
  query.after = request.cursor;
  Page<T> page;
  std::size_t bytes = 0;
  scan<T>(rows, query, [&](T& record) {
    if (keep && !keep(record)) return true;
    bytes += to_json(record).text().size();
    if (page.items.size() == limit || (bytes > kMaxListPageBytes && !page.items.empty())) {
      page.next_cursor = page.items.back().id;
      return false;
    }
    page.items.push_back(std::move(record));
    return true;
  });
  return page;
}

}  // namespace helix::storage
