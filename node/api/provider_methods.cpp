#include "actors/agent/models.hpp"
#include "node/api/methods.hpp"
#include "node/catalog/providers.hpp"

namespace helix::node {
namespace {

std::optional<ProviderView> configured_provider(const Call& call, const config::Settings& settings,
                                                const std::string& id) {
  const auto config = settings.config();
  const auto found = config->providers.find(id);
  if (found == config->providers.end()) return std::nullopt;
  const ProviderSpec& spec = found->second;
  std::error_code no_file;
  const auto changed = fs::last_write_time(settings.file(), no_file);
  const Time written =
      no_file ? call.now : std::chrono::floor<Millis>(std::chrono::file_clock::to_sys(changed));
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

std::string registered_id(const Call& call, const config::Settings& settings) {
  std::string id = call.text("provider_id");
  if (configured_provider(call, settings, id))
    refuse_provider("read_only", "the configuration defines this provider", ErrorKind::lifecycle_conflict);
  return id;
}

/// Earlier versions stored an address with its password.
ProviderView provider_view(ProviderView provider) {
  if (provider.base_url) provider.base_url = storage::masked_url(*provider.base_url);
  return provider;
}

void list_providers(const Call& call, const config::Settings& settings) {
  call.require_if_negotiating("runner.byo_llm");
  std::vector<ProviderView> providers;
  for (const StoredProvider& stored : storage::select<StoredProvider>(call.rows, {}))
    providers.push_back(provider_view(stored));
  const auto config = settings.config();
  for (const auto& [id, spec] : config->providers) {
    if (auto view = configured_provider(call, settings, id)) providers.push_back(std::move(*view));
  }
  call.reply(json_object("providers", providers));
}

void get_provider(const Call& call, const config::Settings& settings) {
  const auto configured = configured_provider(call, settings, call.text("provider_id"));
  call.reply(configured ? to_json(*configured)
                        : to_json(provider_view(call.named<StoredProvider>("provider_id"))));
}

void create_provider(const Call& call, const CatalogOwner& catalog) {
  catalog.send(ToCatalog{SaveProvider{{}, call.params, call.caller}}, call.reply);
}

void update_provider(const Call& call, const config::Settings& settings, const CatalogOwner& catalog) {
  catalog.send(ToCatalog{SaveProvider{registered_id(call, settings), call.params, call.caller}}, call.reply);
}

void test_provider(const Call& call, const config::Settings& settings, Models& models,
                   const CatalogOwner& catalog) {
  const std::string id = call.text("provider_id");
  const bool registered = !configured_provider(call, settings, id);
  // A test of one of the operator's providers spends the operator's money.
  if (!registered || !call.named<StoredProvider>("provider_id").public_only)
    call.caller.require("run.create");
  const auto report = [&catalog, id, registered, reply = call.reply](const clients::ModelOutcome& outcome) {
    const auto* failure = std::get_if<clients::ModelFailure>(&outcome);
    const std::string status(failure != nullptr ? name_of(failure->kind) : "ok");
    const Json answer = failure != nullptr
                            ? json_object("ok", false, "kind", status, "message", failure->message)
                            : json_object("ok", true);
    if (!registered) return reply(answer);
    catalog.send(ToCatalog{NoteProviderTest{id, status}},
                 [reply, answer](const Result<Json>& noted) { reply(noted.ok() ? answer : noted); });
  };
  const auto model = try_result([&] { return models.get(Runner{id}); });
  if (!model.ok())
    return report(clients::ModelFailure{clients::ModelFailure::Kind::model_invalid, model.error().what()});
  constexpr std::int64_t kShortestReplyTokens = 16;  // the least that every API accepts
  const std::array<ChatMessage, 1> greeting{{{Role::user, "Say OK."}}};
  model.value()->call(
      {.messages = greeting, .max_output_tokens = kShortestReplyTokens}, [](std::string_view) {}, report);
}

void delete_provider(const Call& call, const config::Settings& settings, const CatalogOwner& catalog) {
  catalog.send(ToCatalog{DeleteProvider{registered_id(call, settings)}}, call.reply);
}

}  // namespace

MethodRows provider_methods(const config::Settings& settings, Models& models, const CatalogOwner& catalog) {
  return {
      {{"provider.list", "provider.read"}, given(list_providers, settings), "", Extras::allowed},
      {{"provider.get", "provider.read"}, given(get_provider, settings), "provider_id", Extras::allowed},
      {{"provider.create", "provider.write"},
       given(create_provider, catalog),
       "name kind api_key base_url default_model usd_per_mtok",
       Extras::allowed},
      {{"provider.update", "provider.write"},
       given(update_provider, settings, catalog),
       "provider_id name api_key base_url default_model usd_per_mtok id kind",
       Extras::allowed,
       "provider.read"},
      {{"provider.test", "provider.write"},
       given(test_provider, settings, models, catalog),
       "provider_id",
       Extras::allowed},
      {{"provider.delete", "provider.write"},
       given(delete_provider, settings, catalog),
       "provider_id",
       Extras::allowed},
  };
}

}  // namespace helix::node
