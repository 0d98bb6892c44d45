#pragma once

/// The server's routes. Each answers its exchange, or throws the error to answer it with.

#include <span>

#include "protocol/server/authenticator.hpp"

namespace helix::server {

inline constexpr std::string_view kRpcPath = "/aep/v1/rpc";

/// Everything that the server serves, as the handler for a `Listener`. `public_url` may be empty.
std::function<void(ExchangePtr)> make_router(Backend& backend, std::string public_url);

/// Whether every node answers this path for itself.
bool is_node_path(std::string_view path);
/// Answers a request that no route has seen with an error, in the form that its route would give it.
void refuse_unserved(const ExchangePtr& exchange, const Error& error);

void serve_rpc(Authenticator& authenticator, const ExchangePtr& exchange);
void serve_events(Authenticator& authenticator, const ExchangePtr& exchange, const std::string& run_id);
void serve_export(Authenticator& authenticator, const ExchangePtr& exchange, const std::string& run_id);
void serve_artifact(Authenticator& authenticator, const ExchangePtr& exchange,
                    const std::string& artifact_id);

struct ConsoleFile {
  std::string_view path;
  std::string_view type;
  std::string_view text;
};
std::span<const ConsoleFile> console_files();
void serve_console(Exchange& exchange, const ConsoleFile& file);

void serve_discovery(const ExchangePtr& exchange, const std::string& public_url);
void serve_authorize(Authenticator& authenticator, const ExchangePtr& exchange);
/// The routes that a client calls for itself: `method` is `oauth.register`, `oauth.token`,
/// `oauth.revoke` or `console.sign_in`.
void serve_oauth_call(Authenticator& authenticator, const ExchangePtr& exchange, std::string_view method);

}  // namespace helix::server
