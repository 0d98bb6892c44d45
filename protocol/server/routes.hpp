#pragma once

/// The server's routes. Each answers its exchange, or throws the error to answer it with.

#include "protocol/server/door.hpp"

namespace helix::server {

/// Everything that the server serves, as the handler for a `Listener`. `public_url` may be empty.
std::function<void(ExchangePtr)> make_router(Backend& backend, std::string public_url);

void serve_rpc(Door& door, const ExchangePtr& exchange);
void serve_events(Door& door, const ExchangePtr& exchange, const std::string& run_id);
void serve_artifact(Door& door, const ExchangePtr& exchange, const std::string& artifact_id);

void serve_discovery(const ExchangePtr& exchange, const std::string& public_url);
void serve_authorize(Door& door, const ExchangePtr& exchange);
/// The routes that a client calls for itself: `method` is `oauth.register`, `oauth.token` or `oauth.revoke`.
void serve_oauth_call(Door& door, const ExchangePtr& exchange, std::string_view method);

}  // namespace helix::server
