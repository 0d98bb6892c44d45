#include "node/parameters.hpp"

#include <fmt/format.h>

#include "protocol/base/text.hpp"
#include "storage/secrets.hpp"

namespace helix::node {

void refuse_unknown(std::string_view where, std::string_view name,
                    const std::vector<std::string_view>& known) {
  const std::string refusal = fmt::format("{} does not take \"{}\"", where, one_line(name, 80));
  if (const auto meant = probably_meant(name, known))
    fail(ErrorKind::invalid_params, "{}; did you mean {}?", refusal, *meant);
  if (known.empty()) fail(ErrorKind::invalid_params, "{}, or anything else", refusal);
  fail(ErrorKind::invalid_params, "{}; it takes {}", refusal, fmt::join(known, ", "));
}

void refuse_changes(JsonView params, const Json& record, std::span<const std::string_view> fixed) {
  const JsonDoc stored(record);
  for (const std::string_view name : fixed) {
    if (!params[name].is_null() && params[name].json() != stored[name].json())
      fail(ErrorKind::invalid_params, "{} cannot be changed by an update", name);
  }
}

void refuse_masked(std::string_view what, std::string_view text) {
  if (text.find(storage::kMask) != std::string_view::npos)
    fail(ErrorKind::invalid_params, "{} has {} in place of a credential, and would not work", what,
         storage::kMask);
}

}  // namespace helix::node
