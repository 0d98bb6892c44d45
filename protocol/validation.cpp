#include "protocol/validation.hpp"

#include <fmt/format.h>

#include "protocol/base/text.hpp"

namespace helix::workspace {

std::string TestList::text() const {
  constexpr std::int64_t kShown = 3;
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    if (std::ssize(shown) < kShown) shown.push_back(one_line(name, 120));
  }
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     count > kShown ? fmt::format(" and {} more", count - kShown) : "");
}

}  // namespace helix::workspace
