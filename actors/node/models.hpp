#pragma once

#include <mutex>

#include "actors/services.hpp"
#include "clients/models/model.hpp"
#include "protocol/agent.hpp"

namespace helix::actors {

/// Finds the model behind a runner, among the configured providers and those registered over HTTP.
class Models {
 public:
  explicit Models(Services& services) : services_(services) {}

  /// How the runner's model is reached, key included. Throws an error that says what is missing: the
  /// provider (`not_found`), or its model or key (`lifecycle_conflict`).
  ProviderSpec describe(const std::optional<Runner>& runner) const;

  /// A client for it. Throws as `describe` does.
  std::shared_ptr<clients::Model> get(const std::optional<Runner>& runner);

  /// Drops the clients, once a provider has changed.
  void forget();

 private:
  Services& services_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<clients::Model>> clients_;
};

}  // namespace helix::actors
