#include "protocol/agent.hpp"

#include "protocol/base/text.hpp"

namespace helix {

void Ceilings::validate() const {
  for_each_field(*this, [](std::string_view name, int value) {
    const int least = name == "max_subagents" ? 0 : 1;
    if (value < least) fail(ErrorKind::invalid_params, "ceilings.{} must be at least {}", name, least);
  });
}

std::optional<std::string> Ceilings::first_above(const Ceilings& limit) const {
  const JsonDoc limits(to_json(limit));
  std::optional<std::string> excess;
  for_each_field(*this, [&](std::string_view name, int value) {
    const auto most = limits[name].integer();
    if (!excess && value > most) excess = fmt::format("{} is {}, above {}", name, value, most);
  });
  return excess;
}

void Budgets::validate() const {
  for_each_field(*this, [](std::string_view name, std::int64_t value) {
    if (value < 1) fail(ErrorKind::invalid_params, "budgets.{} must be at least 1", name);
  });
}

std::string server_slug(std::string_view name) {
  std::string slug;
  for (const char c : to_lower(name)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      slug += c;
    } else if (!slug.empty() && slug.back() != '_') {
      slug += '_';
    }
  }
  if (slug.ends_with('_')) slug.pop_back();
  return slug.empty() ? "server" : slug;
}

AgentOptions AgentOptions::of(const Definition& definition) {
  const JsonDoc metadata(definition.metadata);
  if (metadata["helix"].is_null()) return {};
  return from_json<AgentOptions>(metadata["helix"], "metadata.helix");
}

}  // namespace helix
