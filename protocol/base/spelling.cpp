#include "protocol/base/text.hpp"

#include <algorithm>
#include <numeric>

namespace helix {
namespace {

/// A slip is a letter added, dropped or changed, or two neighbours swapped.
std::size_t slips_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  auto above = row;
  auto two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest(std::string_view typed, const std::vector<std::string_view>& known) {
  const std::string lower = to_lower(typed);
  return std::ranges::min(known, {},
                          [&](std::string_view word) { return slips_between(lower, to_lower(word)); });
}

std::optional<std::string_view> probably_meant(std::string_view typed,
                                               const std::vector<std::string_view>& known) {
  constexpr std::size_t kLettersPerSlip = 3;
  if (typed.empty() || known.empty()) return std::nullopt;
  const auto begun =
      std::ranges::find_if(known, [&](std::string_view word) { return word.starts_with(typed); });
  if (begun != known.end()) return *begun;
  const std::string_view word = nearest(typed, known);
  const std::size_t slips = slips_between(to_lower(typed), to_lower(word));
  return slips * kLettersPerSlip <= std::max(typed.size(), word.size()) ? std::optional(word) : std::nullopt;
}

}  // namespace helix
