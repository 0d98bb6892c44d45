#include "protocol/policy.hpp"

#include <algorithm>

#include "protocol/base/text.hpp"

namespace helix {
namespace {

constexpr std::array<std::pair<std::string_view, std::optional<double> Condition::*>, 4> kBounds{
    {{"gt", &Condition::gt}, {"ge", &Condition::ge}, {"lt", &Condition::lt}, {"le", &Condition::le}}};

}  // namespace

bool Condition::admits(double number) const {
  return (!gt || number > *gt) && (!ge || number >= *ge) && (!lt || number < *lt) && (!le || number <= *le);
}

bool Condition::looks_like_comparison() const {
  constexpr auto kOperators = names(">", "<", "=", "!=", "≥", "≤", "gt ", "ge ", "lt ", "le ");
  constexpr auto kBeforeDigits = names("=", " ", "-", "+", ".", "$", "€", "£");
  std::string_view rest = glob ? trim(*glob) : "";
  const auto skip_one = [&rest](const auto& words) {
    const auto found = std::ranges::find_if(words, [&](auto word) { return rest.starts_with(word); });
    if (found != words.end()) rest.remove_prefix(found->size());
    return found != words.end();
  };
  if (!skip_one(kOperators)) return false;
  while (skip_one(kBeforeDigits)) {
  }
  return !rest.empty() && rest.front() >= '0' && rest.front() <= '9';
}

void read_json(JsonView in, Condition& condition, const FieldPath& path) {
  condition = {};
  if (in.is_string()) {
    condition.glob = in.string();
    return;
  }
  if (in.members().empty()) path.refuse("must be a glob in quotes, or bounds such as { gt = 100 }");
  for (const auto& [name, value] : in.members()) {
    const std::string_view given = name;
    const auto* bound = std::ranges::find_if(kBounds, [&](const auto& each) { return each.first == given; });
    if (bound == kBounds.end()) {
      path.refuse(fmt::format(
          R"(has the bound "{0}", which is not gt, ge, lt or le; an inner argument is named in quotes, as "{1}.{0}")",
          one_line(name), one_line(path.name)));
    }
    read_json(value, (condition.*bound->second).emplace(), {&path, name});
  }
  const auto above = [](const std::optional<double>& low, const std::optional<double>& high, bool or_equal) {
    return low && high && (*low > *high || (or_equal && *low == *high));
  };
  if (above(condition.gt, condition.lt, true) || above(condition.gt, condition.le, true) ||
      above(condition.ge, condition.lt, true) || above(condition.ge, condition.le, false)) {
    path.refuse("has bounds that no number meets; all of them must hold, so write two rules for either");
  }
}

void write_json(JsonWriter& out, const Condition& condition) {
  if (condition.glob) return out.string(*condition.glob);
  out.begin_object();
  for (const auto& [name, bound] : kBounds) {
    if (condition.*bound) write_members(out, name, condition.*bound);
  }
  out.end_object();
}

void PolicyRule::validate() const {
  if (expires && !parse_duration(*expires)) {
    fail(ErrorKind::invalid_params, "expires must be a duration such as 30m or 7d, not \"{}\"", *expires);
  }
}

}  // namespace helix
