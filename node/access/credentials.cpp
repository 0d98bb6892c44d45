#include "node/access/credentials.hpp"

#include "protocol/base/text.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"
#include "storage/schema.hpp"
#include "storage/secrets.hpp"

namespace helix::actors {
namespace {

/// Masking a field's name or one of its choices, such as `approval_required`, would damage records.
bool could_be_keyword(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return (c >= 'a' && c <= 'z') || c == '_' || c == '.'; });
}

/// Masking an ordinary value, such as a media type, would garble text.
bool is_secret_header(std::string_view name) {
  return std::ranges::any_of(names("*auth*", "*key*", "*token*", "*secret*", "cookie"),
                             [lower = to_lower(name)](auto pattern) { return glob_match(pattern, lower); });
}

}  // namespace

bool looks_generated(std::string_view value) {
  constexpr std::size_t kShortestGenerated = 20;
  constexpr std::ptrdiff_t kFewestLetters = 4;
  const auto count = [value](int (*is_kind)(int)) {
    return std::ranges::count_if(value, [is_kind](unsigned char c) { return is_kind(c) != 0; });
  };
  const bool is_id = glob_match("[a-z][a-z][a-z]_[0-9]*", value) &&
                     std::ranges::none_of(value.substr(4), [](unsigned char c) { return std::islower(c); });
  return value.size() >= kShortestGenerated && count(isspace) == 0 && count(isdigit) > 0 &&
         count(isalpha) >= kFewestLetters && !is_id;
}

void mask_credentials(const Services& services, const StoredProvider& provider) {
  if (provider.masks_key) services.secrets->add(services.data->unseal(provider.sealed_key));
  if (!provider.public_only) services.secrets->add_url(address_of(*services.data, provider));
}

void mask_credentials(const Services& services, std::string_view tree, const ServerAuth& auth) {
  const auto add = [&](std::string_view value) {
    if (!could_be_keyword(value)) services.secrets->add(value, tree);
  };
  add(auth.bearer.value_or(""));
  for (const auto& [name, value] : auth.headers) {
    if (!is_secret_header(name)) continue;
    // A server that quotes it may leave out the scheme before it.
    add(to_lower(name) == "authorization" ? std::string_view(value).substr(value.find(' ') + 1) : value);
  }
  services.secrets->add_url(auth.url.value_or(""), tree);
}

void mask_stored_credentials(const Services& services) {
  const storage::Reader& rows = services.journal->durable();
  for (const StoredProvider& provider : storage::select<StoredProvider>(rows, {}))
    mask_credentials(services, provider);
  storage::scan<AgentCredentials>(rows, {}, [&](const AgentCredentials& stored) {
    const auto agent = storage::get<Agent>(rows, stored.id);
    const auto servers =
        from_json<std::map<std::string, ServerAuth>>(JsonDoc::parse(services.data->unseal(stored.sealed)));
    for (const auto& [name, auth] : servers)
      mask_credentials(services, agent ? agent->root_agent_id : stored.id, auth);
    return true;
  });
}

}  // namespace helix::actors
