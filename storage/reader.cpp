#include "storage/reader.hpp"

#include <algorithm>
#include <vector>

namespace helix::storage {

Range Range::prefix(std::string prefix) {
  std::string upper = prefix + '\xff';
  return {std::move(prefix), std::move(upper)};
}

void scan_with(const Changes& changes, const Reader& base, const Range& range, const RowVisitor& visit) {
  std::vector<const Changes::value_type*> ahead;
  for (auto row = changes.lower_bound(range.lower); row != changes.end() && row->first < range.upper; ++row) {
    ahead.push_back(&*row);
  }
  // The next change in the scan's order is the last of `ahead`.
  if (!range.reverse) std::ranges::reverse(ahead);

  bool going = true;
  const auto take_change = [&] {
    const auto& [key, value] = *ahead.back();
    ahead.pop_back();
    going = !value || visit(key, *value);
  };
  base.scan(range, [&](std::string_view key, std::string_view value) {
    while (going && !ahead.empty() &&
           (range.reverse ? ahead.back()->first > key : ahead.back()->first < key)) {
      take_change();
    }
    if (!going) return false;
    if (!ahead.empty() && ahead.back()->first == key) {
      take_change();
    } else {
      going = visit(key, value);
    }
    return going;
  });
  while (going && !ahead.empty()) take_change();
}

}  // namespace helix::storage
