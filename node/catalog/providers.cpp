#include "node/catalog/providers.hpp"

#include "actors/agent/models.hpp"
#include "actors/tree/agents.hpp"
#include "clients/http/address.hpp"
#include "clients/models/catalog.hpp"
#include "node/owners.hpp"
#include "node/parameters.hpp"
#include "protocol/base/text.hpp"

namespace helix::node {
namespace {

/// Whether a value is so unlike ordinary text that anyone may have it masked in everyone's runs.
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

void mask_credentials(const storage::DataFolder& keys, storage::Secrets& secrets,
                      const StoredProvider& provider) {
  if (provider.masks_key) secrets.add(keys.unseal(provider.sealed_key));
  if (!provider.public_only) secrets.add_url(address_of(keys, provider));
}

std::ptrdiff_t count_users(const storage::Reader& rows, const std::string& provider_id) {
  return std::ranges::count_if(
      storage::select<Agent>(rows, {"provider", provider_id}),
      [](const Agent& agent) { return agent.lifecycle_state != Lifecycle::archived; });
}

void set_key(const storage::DataFolder& keys, StoredProvider& provider, std::string_view key,
             const Principal& caller) {
  key = trim(key);
  if (key.empty()) refuse_provider("api_key_required", "api_key must not be empty");
  provider.sealed_key = keys.seal(key);
  provider.masks_key = caller.is_owner() || looks_generated(key);
  provider.api_key_hint = hint_of(key);
  provider.last_tested_at.reset();
  provider.last_test_status.reset();
}

/// The address that `params` leave the provider with. A form sends back the masked one that it was shown.
std::string address_after(const storage::DataFolder& keys, const StoredProvider& provider,
                          const JsonDoc& params) {
  std::string old = address_of(keys, provider);
  if (!params["base_url"].exists()) return old;
  std::string given = from_json<std::optional<std::string>>(params["base_url"], "base_url").value_or("");
  if (given == storage::masked_url(old)) return old;
  refuse_masked("base_url", given);
  return given;
}

/// A caller who cannot read a provider's key must not be able to send it elsewhere, or to make it cheap.
void check_provider_change(const Ledger& catalog, const storage::DataFolder& keys,
                           const StoredProvider& before, const StoredProvider& after, const Principal& caller,
                           bool has_key) {
  const std::string from = address_of(keys, before);
  const std::string to = address_of(keys, after);
  if (!has_key && clients::origin_of(from) != clients::origin_of(to))
    refuse_provider("api_key_required", "moving a provider to another host needs its key again");
  if (caller.is_owner()) return;
  const bool repriced = to_json(before.usd_per_mtok) != to_json(after.usd_per_mtok) ||
                        (after.usd_per_mtok && before.default_model != after.default_model);
  if (!has_key && (from != to || repriced))
    refuse_provider("api_key_required", "changing a provider's address or price needs its key again");
  // The new address gets those agents' conversations, and answers for their model.
  if (from != to && count_users(catalog.rows(), before.id) > 0 &&
      !(before.public_only && caller.has("agent.write")))
    fail(ErrorKind::authz_denied, "agents use this provider, so moving it needs {}",
         before.public_only ? "the scope agent.write too" : "the owner's key");
}

/// What a provider is before the parameters are applied to it.
StoredProvider provider_before(const Ledger& catalog, const SaveProvider& save) {
  if (save.id) {
    auto stored = storage::require<StoredProvider>(catalog.rows(), *save.id);
    refuse_changes(save.params, to_json<ProviderView>(stored), names("id", "kind"));
    return stored;
  }
  if (trim(save.params["name"].view()).empty()) refuse_provider("name_required", "name must not be empty");
  // A script names a file of the server's, so only the configuration may define one.
  const auto kind = try_result([&] { return from_json<ProviderKind>(save.params["kind"]); });
  if (!kind.ok() || kind.value() == ProviderKind::script)
    refuse_provider("invalid_kind", "kind must be openai_compat, openai, anthropic or gemini");
  return {{.id = catalog.new_id("prv"), .kind = kind.value(), .created_at = catalog.now()}};
}

}  // namespace

Json CatalogDecider::decide(Ledger& catalog, const SaveProvider& save) const {
  const JsonDoc& params = save.params;
  const Principal& caller = save.caller;
  const StoredProvider before = provider_before(catalog, save);
  StoredProvider provider = before;
  const auto take = [&params](std::string_view name, auto& field) {
    if (params[name].exists()) read_json(params[name], field, {nullptr, name});
  };
  if (!params["name"].is_null()) take("name", provider.name);
  const std::string address = address_after(keys, provider, params);
  if (!save.id || address != address_of(keys, provider)) provider.public_only = !caller.is_owner();
  provider.base_url = address.empty() ? std::nullopt : std::optional(storage::masked_url(address));
  provider.sealed_url =
      storage::masked_url(address) == address ? std::nullopt : std::optional(keys.seal(address));
  take("default_model", provider.default_model);
  refuse_unknown_members<Price>(params["usd_per_mtok"], {nullptr, "usd_per_mtok"});
  take("usd_per_mtok", provider.usd_per_mtok);
  if (trim(provider.name).empty()) refuse_provider("name_required", "name must not be empty");
  const bool has_key = !params["api_key"].is_null();
  if (!save.id || has_key) set_key(keys, provider, params["api_key"].view(), caller);
  if (save.id) check_provider_change(catalog, keys, before, provider, caller, has_key);
  if (provider.kind == ProviderKind::openai_compat && provider.base_url.value_or("").empty()) {
    refuse_provider("base_url_required_for_openai_compat", "this kind has no address of its own");
  }
  ProviderSpec spec;
  spec.kind = provider.kind;
  spec.base_url = address;
  spec.model = provider.default_model.value_or("named by each agent");
  spec.usd_per_mtok = provider.usd_per_mtok;
  clients::with_defaults(spec);
  if (const auto named = storage::find<StoredProvider>(catalog.rows(), "name", provider.name);
      named && named->id != provider.id) {
    refuse_provider("name_taken", "another provider has this name", ErrorKind::lifecycle_conflict);
  }
  provider.updated_at = catalog.now();
  mask_credentials(keys, secrets, provider);
  catalog.save("provider.saved", provider, save.id ? &before : nullptr);
  catalog.transaction().on_durable([&models = models] { models.forget(); });
  return to_json<ProviderView>(provider);
}

Json CatalogDecider::decide(Ledger& catalog, const NoteProviderTest& test) {
  catalog.update("provider.tested", storage::require<StoredProvider>(catalog.rows(), test.id),
                 [&](StoredProvider& provider) {
                   provider.last_tested_at = catalog.now();
                   provider.last_test_status = test.status;
                 });
  return {};
}

Json CatalogDecider::decide(Ledger& catalog, const DeleteProvider& deletion) const {
  const auto provider = storage::require<StoredProvider>(catalog.rows(), deletion.id);
  const auto users = count_users(catalog.rows(), provider.id);
  if (users > 0) return json_object("deleted", false, "error", "provider_in_use", "agent_count", users);
  catalog.remove("provider.deleted", provider);
  catalog.transaction().on_durable([&models = models] { models.forget(); });
  return json_object("deleted", true);
}

void refuse_provider(std::string_view word, std::string_view why, ErrorKind code) {
  throw Error(code, fmt::format("{}: {}", word, why), word);
}

std::string hint_of(std::string_view key) {
  constexpr std::size_t kShown = 4;
  return "••••" + valid_utf8(key.size() < 2 * kShown ? "" : key.substr(key.size() - kShown));
}

void mask_stored_credentials(const storage::Reader& rows, const storage::DataFolder& keys,
                             storage::Secrets& secrets) {
  for (const StoredProvider& provider : storage::select<StoredProvider>(rows, {}))
    mask_credentials(keys, secrets, provider);
  storage::scan<AgentCredentials>(rows, {}, [&](const AgentCredentials& stored) {
    const auto agent = storage::get<Agent>(rows, stored.id);
    mask_server_credentials(secrets, agent ? agent->root_agent_id : stored.id,
                            from_json<ServerCredentials>(JsonDoc::parse(keys.unseal(stored.sealed))));
    return true;
  });
}

}  // namespace helix::node
