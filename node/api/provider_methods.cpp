#include "actors/agent/models.hpp"
#include "clients/http/address.hpp"
#include "clients/models/catalog.hpp"
#include "config/settings.hpp"
#include "node/access/credentials.hpp"
#include "node/api/handlers.hpp"
#include "node/api/parameters.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "storage/data_folder.hpp"
#include "storage/secrets.hpp"

namespace helix::actors::api {
namespace {

/// The REST routes answer with the word before the colon.
[[noreturn]] void refuse_provider(std::string_view word, std::string_view why,
                                  ErrorKind code = ErrorKind::invalid_params) {
  throw Error(code, fmt::format("{}: {}", word, why), word);
}

std::string hint_of(std::string_view key) {
  constexpr std::size_t kShown = 4;
  return "••••" + valid_utf8(key.size() < 2 * kShown ? "" : key.substr(key.size() - kShown));
}

std::optional<ProviderView> configured_provider(const Call& call, const std::string& id) {
  const auto config = call.services.settings->config();
  const auto found = config->providers.find(id);
  if (found == config->providers.end()) return std::nullopt;
  const ProviderSpec& spec = found->second;
  std::error_code no_file;
  const auto changed = fs::last_write_time(call.services.settings->file(), no_file);
  const Time written = no_file ? now() : std::chrono::floor<Millis>(std::chrono::file_clock::to_sys(changed));
  const auto unless_empty = [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
  };
  return ProviderView{id,
                      id,
                      spec.kind,
                      hint_of(spec.api_key),
                      written,
                      written,
                      unless_empty(storage::masked_url(spec.base_url)),
                      unless_empty(spec.model),
                      spec.usd_per_mtok};
}

std::string registered_id(const Call& call) {
  std::string id = call.text("provider_id");
  if (configured_provider(call, id))
    refuse_provider("read_only", "the configuration defines this provider", ErrorKind::lifecycle_conflict);
  return id;
}

/// Earlier versions stored an address with its password.
ProviderView provider_view(ProviderView provider) {
  if (provider.base_url) provider.base_url = storage::masked_url(*provider.base_url);
  return provider;
}

std::ptrdiff_t count_users(const storage::Reader& rows, const std::string& provider_id) {
  return std::ranges::count_if(
      storage::select<Agent>(rows, {"provider", provider_id}),
      [](const Agent& agent) { return agent.lifecycle_state != Lifecycle::archived; });
}

void set_key(const Ledger& catalog, StoredProvider& provider, std::string_view key, const Principal& caller) {
  key = trim(key);
  if (key.empty()) refuse_provider("api_key_required", "api_key must not be empty");
  provider.sealed_key = (*the_services).data->seal(key);
  (void)catalog;
  provider.masks_key = caller.is_owner() || looks_generated(key);
  provider.api_key_hint = hint_of(key);
  provider.last_tested_at.reset();
  provider.last_test_status.reset();
}

/// The address that `params` leave the provider with. A form sends back the masked one that it was shown.
std::string address_after(const Services& services, const StoredProvider& provider, const JsonDoc& params) {
  std::string old = address_of(*services.data, provider);
  if (!params["base_url"].exists()) return old;
  std::string given = from_json<std::optional<std::string>>(params["base_url"], "base_url").value_or("");
  if (given == storage::masked_url(old)) return old;
  refuse_masked("base_url", given);
  return given;
}

/// A caller who cannot read a provider's key must not be able to send it elsewhere, or to make it cheap.
void check_provider_change(const Ledger& catalog, const StoredProvider& before, const StoredProvider& after,
                           const Principal& caller, bool has_key) {
  const std::string from = address_of(*(*the_services).data, before);
  const std::string to = address_of(*(*the_services).data, after);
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

Json store_provider(Ledger& catalog, const JsonDoc& params, const Principal& caller, StoredProvider provider,
                    const StoredProvider* before) {
  const Services& services = (*the_services);
  const auto take = [&params](std::string_view name, auto& field) {
    if (params[name].exists()) read_json(params[name], field, {nullptr, name});
  };
  if (!params["name"].is_null()) take("name", provider.name);
  const std::string address = address_after(services, provider, params);
  if (before == nullptr || address != address_of(*services.data, provider))
    provider.public_only = !caller.is_owner();
  provider.base_url = address.empty() ? std::nullopt : std::optional(storage::masked_url(address));
  provider.sealed_url =
      storage::masked_url(address) == address ? std::nullopt : std::optional(services.data->seal(address));
  take("default_model", provider.default_model);
  refuse_unknown_members<Price>(params["usd_per_mtok"], {nullptr, "usd_per_mtok"});
  take("usd_per_mtok", provider.usd_per_mtok);
  if (trim(provider.name).empty()) refuse_provider("name_required", "name must not be empty");
  const bool has_key = !params["api_key"].is_null();
  if (before == nullptr || has_key) set_key(catalog, provider, params["api_key"].view(), caller);
  if (before != nullptr) check_provider_change(catalog, *before, provider, caller, has_key);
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
  mask_credentials(services, provider);
  catalog.save("provider.saved", provider, before);
  catalog.transaction().on_durable([models = (*the_services).models] { models->forget(); });
  return to_json<ProviderView>(provider);
}

}  // namespace

void list_providers(const Call& call) {
  call.require_if_negotiating("runner.byo_llm");
  std::vector<ProviderView> providers;
  for (const StoredProvider& stored : storage::select<StoredProvider>(call.rows, {}))
    providers.push_back(provider_view(stored));
  const auto config = call.services.settings->config();
  for (const auto& [id, spec] : config->providers) {
    if (auto view = configured_provider(call, id)) providers.push_back(std::move(*view));
  }
  call.reply(json_object("providers", providers));
}

void get_provider(const Call& call) {
  const auto configured = configured_provider(call, call.text("provider_id"));
  call.reply(configured ? to_json(*configured)
                        : to_json(provider_view(call.named<StoredProvider>("provider_id"))));
}

void create_provider(const Call& call) {
  call.transact(kCatalogStream, [params = call.params, caller = call.caller](Ledger& catalog) {
    if (trim(params["name"].view()).empty()) refuse_provider("name_required", "name must not be empty");
    // A script names a file of the server's, so only the configuration may define one.
    const auto kind = try_result([&] { return from_json<ProviderKind>(params["kind"]); });
    if (!kind.ok() || kind.value() == ProviderKind::script) {
      refuse_provider("invalid_kind", "kind must be openai_compat, openai, anthropic or gemini");
    }
    return store_provider(catalog, params, caller,
                          {{.id = new_id("prv"), .kind = kind.value(), .created_at = catalog.now()}},
                          nullptr);
  });
}

void update_provider(const Call& call) {
  call.transact(kCatalogStream,
                [id = registered_id(call), params = call.params, caller = call.caller](Ledger& catalog) {
                  const auto before = storage::require<StoredProvider>(catalog.rows(), id);
                  refuse_changes(params, to_json<ProviderView>(before), names("id", "kind"));
                  return store_provider(catalog, params, caller, before, &before);
                });
}

void test_provider(const Call& call) {
  const std::string id = call.text("provider_id");
  const bool registered = !configured_provider(call, id);
  // A test of one of the operator's providers spends the operator's money.
  if (!registered || !call.named<StoredProvider>("provider_id").public_only)
    call.caller.require("run.create");
  const auto report = [&services = call.services, id, registered,
                       reply = call.reply](const clients::ModelOutcome& outcome) {
    const auto* failure = std::get_if<clients::ModelFailure>(&outcome);
    const std::string status(failure != nullptr ? name_of(failure->kind) : "ok");
    const Json answer = failure != nullptr
                            ? json_object("ok", false, "kind", status, "message", failure->message)
                            : json_object("ok", true);
    if (!registered) return reply(answer);
    const auto note = [=](Ledger& catalog) {
      catalog.update("provider.tested", storage::require<StoredProvider>(catalog.rows(), id),
                     [&](StoredProvider& provider) {
                       provider.last_tested_at = catalog.now();
                       provider.last_test_status = status;
                     });
      return Json(answer);
    };
    transact(services, kCatalogStream, note, reply);
  };
  const auto model = try_result([&] { return call.services.models->get(Runner{id}); });
  if (!model.ok())
    return report(clients::ModelFailure{clients::ModelFailure::Kind::model_invalid, model.error().what()});
  constexpr std::int64_t kShortestReplyTokens = 16;  // the least that every API accepts
  const std::array<ChatMessage, 1> greeting{{{Role::user, "Say OK."}}};
  model.value()->call(
      {.messages = greeting, .max_output_tokens = kShortestReplyTokens}, [](std::string_view) {}, report);
}

void delete_provider(const Call& call) {
  call.transact(kCatalogStream, [id = registered_id(call)](Ledger& catalog) {
    const auto provider = storage::require<StoredProvider>(catalog.rows(), id);
    const auto users = count_users(catalog.rows(), id);
    if (users > 0) return json_object("deleted", false, "error", "provider_in_use", "agent_count", users);
    catalog.remove("provider.deleted", provider);
    catalog.transaction().on_durable([models = (*the_services).models] { models->forget(); });
    return json_object("deleted", true);
  });
}

}  // namespace helix::actors::api
