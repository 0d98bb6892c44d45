#include "actors/agent/models.hpp"

#include "clients/models/catalog.hpp"
#include "storage/schema.hpp"

namespace helix::actors {

std::string address_of(const storage::DataFolder& keys, const StoredProvider& provider) {
  return provider.sealed_url ? keys.unseal(*provider.sealed_url) : provider.base_url.value_or("");
}

ProviderSpec Models::registered(const std::string& id) const {
  const auto stored = storage::require<StoredProvider>(durable_, id);
  ProviderSpec spec;
  spec.kind = stored.kind;
  spec.base_url = address_of(keys_, stored);
  spec.model = stored.default_model.value_or("");
  spec.usd_per_mtok = stored.usd_per_mtok;
  spec.api_key = keys_.unseal(stored.sealed_key);
  if (stored.public_only) spec.allowed_private = settings_.config()->web.allow_private;
  return spec;
}

ProviderSpec Models::describe(const std::optional<Runner>& runner) const {
  const auto config = settings_.config();
  const std::string id = runner && runner->provider_id ? *runner->provider_id : config->default_provider;
  if (id.empty()) {
    fail(ErrorKind::not_found,
         "no model is configured: set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, or add a "
         "[providers.NAME] table to {}",
         settings_.file().string());
  }
  const auto configured = config->providers.find(id);
  ProviderSpec spec = configured != config->providers.end() ? configured->second : registered(id);
  if (spec.api_key.empty() && !spec.api_key_env.empty()) {
    fail(ErrorKind::lifecycle_conflict,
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
  return clients_.emplace(key, clients::make_model(describe(runner), loop_)).first->second;
}

void Models::forget() {
  const std::lock_guard lock(mutex_);
  clients_.clear();
}

}  // namespace helix::actors
