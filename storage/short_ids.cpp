#include "storage/short_ids.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "protocol/base/ids.hpp"

namespace helix::storage {
namespace {

constexpr std::string_view kEndingIndex = "ending";

std::string_view ending_of(std::string_view id) {
  return id.substr(id.size() - std::min(id.size(), kShortestIdEnding));
}

}  // namespace

void index_ending(std::string_view id, IndexKeys& keys) { keys.add(kEndingIndex, ending_of(id)); }

std::vector<std::string> ids_like(const Reader& rows, std::string_view table, std::string_view prefix,
                                  std::string_view part, std::size_t most) {
  const std::string head = std::string(prefix) + '_';
  const bool headed = part.starts_with(head);
  std::string digits(part.substr(headed ? head.size() : 0));
  for (char& c : digits) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  if (digits.empty()) return {};

  std::set<std::string, std::greater<>> found;
  // A table's keys are its ids, after a start that they share.
  const std::string any_id = new_id(prefix);
  std::string table_start = detail::row_key(table, any_id);
  table_start.resize(table_start.size() - any_id.size());
  Range range = Range::prefix(table_start + head + digits);
  range.reverse = true;
  rows.scan(range, [&](std::string_view key, std::string_view /*row*/) {
    found.emplace(key.substr(table_start.size()));
    return found.size() < most;
  });
  if (!headed && digits.size() >= kShortestIdEnding && found.size() < most) {
    detail::scan_records(rows, table, {kEndingIndex, std::string(ending_of(digits))},
                         [&](std::string_view json) {
                           std::string id = JsonDoc::trusted(json)["id"].string();
                           if (id.ends_with(digits)) found.insert(std::move(id));
                           return found.size() < most;
                         });
  }
  return {found.begin(), found.end()};
}

}  // namespace helix::storage
