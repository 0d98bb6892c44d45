#include "actors/node/models.hpp"

#include "actors/access/credentials.hpp"
#include "actors/node/settings.hpp"
#include "clients/models/catalog.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"
#include "storage/schema.hpp"

namespace helix::actors {
namespace {

ProviderSpec registered_provider(Services& services, const std::string& id) {
  const auto stored = storage::require<StoredProvider>(services.journal->durable(), id);
  ProviderSpec spec;
  spec.kind = stored.kind;
  spec.base_url = address_of(services, stored);
  spec.model = stored.default_model.value_or("");
  spec.usd_per_mtok = stored.usd_per_mtok;
  spec.api_key = services.data->unseal(stored.sealed_key);
  if (stored.public_only) spec.allowed_private = services.settings->config()->web.allow_private;
  return spec;
}

}  // namespace

ProviderSpec Models::describe(const std::optional<Runner>& runner) const {
  const auto config = services_.settings->config();
  const std::string id = runner && runner->provider_id ? *runner->provider_id : config->default_provider;
  if (id.empty()) {
    fail(Code::not_found,
         "no model is configured: set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, or add a "
         "[providers.NAME] table to {}",
         services_.settings->file().string());
  }
  const auto configured = config->providers.find(id);
  ProviderSpec spec =
      configured != config->providers.end() ? configured->second : registered_provider(services_, id);
  if (spec.api_key.empty() && !spec.api_key_env.empty()) {
    fail(Code::lifecycle_conflict,
         "the provider \"{}\" needs {}, which is not set in the server's environment", id, spec.api_key_env);
  }
  return runner && runner->model ? clients::with_model(std::move(spec), *runner->model)
                                 : clients::with_defaults(std::move(spec));
}

std::shared_ptr<clients::Model> Models::get(const std::optional<Runner>& runner) {
  constexpr std::size_t kMaxClients = 1000;
  const Runner named = runner.value_or(Runner{});
  const std::pair key(named.provider_id.value_or(""), named.model.value_or(""));
  const std::lock_guard lock(mutex_);
  if (const auto known = clients_.find(key); known != clients_.end()) return known->second;
  if (clients_.size() >= kMaxClients) clients_.clear();
  return clients_.emplace(key, clients::make_model(describe(runner), *services_.loop)).first->second;
}

void Models::forget() {
  const std::lock_guard lock(mutex_);
  clients_.clear();
}

}  // namespace helix::actors
