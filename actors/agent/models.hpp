#pragma once

#include <mutex>

#include "clients/models/model.hpp"
#include "config/settings.hpp"
#include "protocol/agent.hpp"
#include "protocol/catalog.hpp"
#include "storage/data_folder.hpp"
#include "storage/reader.hpp"

namespace helix::actors {

/// The `base_url` as it was given; empty if there is none.
std::string address_of(const storage::DataFolder& keys, const StoredProvider& provider);

/// Finds the model behind a runner, among the configured providers and those registered over HTTP.
class Models {
 public:
  Models(const config::Settings& settings, const storage::Reader& durable, const storage::DataFolder& keys,
         clients::HttpLoop& loop)
      : settings_(settings), durable_(durable), keys_(keys), loop_(loop) {}

  /// How the runner's model is reached, key included. Throws an error that says what is missing: the
  /// provider (`not_found`), or its model or key (`lifecycle_conflict`).
  ProviderSpec describe(const std::optional<Runner>& runner) const;

  /// A client for it. Throws as `describe` does.
  std::shared_ptr<clients::Model> get(const std::optional<Runner>& runner);

  /// Drops the clients, once a provider has changed.
  void forget();

 private:
  ProviderSpec registered(const std::string& id) const;

  const config::Settings& settings_;
  const storage::Reader& durable_;
  const storage::DataFolder& keys_;
  clients::HttpLoop& loop_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<clients::Model>> clients_;
};

}  // namespace helix::actors
