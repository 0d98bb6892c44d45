#include "actors/api/handlers.hpp"
#include "actors/journal/secrets.hpp"
#include "actors/node/models.hpp"
#include "actors/node/settings.hpp"
#include "clients/models/catalog.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "storage/data_folder.hpp"

namespace helix::actors::api {
namespace {

/// The REST routes answer with the word before the colon.
[[noreturn]] void refuse_provider(std::string_view word, std::string_view why,
                                  Code code = Code::invalid_params) {
  fail(code, "{}: {}", word, why);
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
                      unless_empty(mask_url_credentials(spec.base_url)),
                      unless_empty(spec.model),
                      spec.usd_per_mtok};
}

std::string registered_id(const Call& call) {
  std::string id = call.text("provider_id");
  if (configured_provider(call, id))
    refuse_provider("read_only", "the configuration defines this provider", Code::lifecycle_conflict);
  return id;
}

void set_key(const Ledger& catalog, StoredProvider& provider, std::string_view key) {
  key = trim(key);
  if (key.empty()) refuse_provider("api_key_required", "api_key must not be empty");
  catalog.services().secrets->add(key);
  provider.sealed_key = catalog.services().data->seal(key);
  provider.api_key_hint = hint_of(key);
  provider.last_tested_at.reset();
  provider.last_test_status.reset();
}

Json store_provider(Ledger& catalog, const JsonDoc& params, StoredProvider provider,
                    const StoredProvider* before) {
  const auto take = [&params](std::string_view name, auto& field) {
    if (params[name].exists()) read_json(params[name], field, {nullptr, name});
  };
  if (!params["name"].is_null()) take("name", provider.name);
  take("base_url", provider.base_url);
  take("default_model", provider.default_model);
  take("usd_per_mtok", provider.usd_per_mtok);
  if (trim(provider.name).empty()) refuse_provider("name_required", "name must not be empty");
  if (before == nullptr || !params["api_key"].is_null()) set_key(catalog, provider, params["api_key"].view());
  if (provider.kind == ProviderKind::openai_compat && provider.base_url.value_or("").empty()) {
    refuse_provider("base_url_required_for_openai_compat", "this kind has no address of its own");
  }
  ProviderSpec spec;
  spec.kind = provider.kind;
  spec.base_url = provider.base_url.value_or("");
  spec.model = provider.default_model.value_or("named by each agent");
  spec.usd_per_mtok = provider.usd_per_mtok;
  clients::with_defaults(spec);
  if (const auto named = storage::find<StoredProvider>(catalog.rows(), "name", provider.name);
      named && named->id != provider.id) {
    refuse_provider("name_taken", "another provider has this name", Code::lifecycle_conflict);
  }
  provider.updated_at = catalog.now();
  catalog.save("provider.saved", provider, before);
  catalog.transaction().on_durable([models = catalog.services().models] { models->forget(); });
  return to_json<ProviderView>(provider);
}

}  // namespace

void list_providers(const Call& call) {
  call.require_if_negotiating("runner.byo_llm");
  std::vector<ProviderView> providers;
  for (const StoredProvider& stored : storage::select<StoredProvider>(call.rows, {}))
    providers.push_back(stored);
  const auto config = call.services.settings->config();
  for (const auto& [id, spec] : config->providers) {
    if (auto view = configured_provider(call, id)) providers.push_back(std::move(*view));
  }
  call.reply(json_object("providers", providers));
}

void get_provider(const Call& call) {
  const auto configured = configured_provider(call, call.text("provider_id"));
  call.reply(configured ? to_json(*configured)
                        : to_json<ProviderView>(call.named<StoredProvider>("provider_id")));
}

void create_provider(const Call& call) {
  call.transact(kCatalogStream, [params = call.params](Ledger& catalog) {
    if (trim(params["name"].view()).empty()) refuse_provider("name_required", "name must not be empty");
    // A script names a file of the server's, so only the configuration may define one.
    const auto kind = attempt([&] { return from_json<ProviderKind>(params["kind"]); });
    if (!kind.ok() || kind.value() == ProviderKind::script) {
      refuse_provider("invalid_kind", "kind must be openai_compat, openai, anthropic or gemini");
    }
    return store_provider(
        catalog, params, {{.id = new_id("prv"), .kind = kind.value(), .created_at = catalog.now()}}, nullptr);
  });
}

void update_provider(const Call& call) {
  call.transact(kCatalogStream, [id = registered_id(call), params = call.params](Ledger& catalog) {
    const auto before = storage::require<StoredProvider>(catalog.rows(), id);
    // Otherwise a caller who cannot read the key could have it sent to a server of their own.
    if (params["base_url"].exists() && params["base_url"].json() != to_json(before.base_url) &&
        params["api_key"].is_null()) {
      const auto origin = [](std::string_view url) {
        return url.substr(0, url.find('/', url.find("://") + 3));
      };
      if (origin(params["base_url"].view()) != origin(before.base_url.value_or(""))) {
        refuse_provider("api_key_required", "moving a provider to another host needs its key again");
      }
    }
    return store_provider(catalog, params, before, &before);
  });
}

void test_provider(const Call& call) {
  const std::string id = call.text("provider_id");
  const bool registered = !configured_provider(call, id);
  if (registered) call.named<StoredProvider>("provider_id");
  const auto report = [&services = call.services, id, registered,
                       reply = call.reply](const clients::ModelOutcome& outcome) {
    const auto* failure = std::get_if<clients::ModelFailure>(&outcome);
    const std::string status(failure != nullptr ? name_of(failure->kind) : "ok");
    const Json answer = failure != nullptr
                            ? json_object("ok", false, "kind", status, "message",
                                          services.secrets->mask(std::string_view(failure->message)))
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
  const auto model = attempt([&] { return call.services.models->get(Runner{id}); });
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
    const auto users = std::ranges::count_if(
        storage::select<Agent>(catalog.rows(), {"provider", id}),
        [](const Agent& agent) { return agent.lifecycle_state != Lifecycle::archived; });
    if (users > 0) return json_object("deleted", false, "error", "provider_in_use", "agent_count", users);
    catalog.remove("provider.deleted", provider);
    catalog.transaction().on_durable([models = catalog.services().models] { models->forget(); });
    return json_object("deleted", true);
  });
}

}  // namespace helix::actors::api
