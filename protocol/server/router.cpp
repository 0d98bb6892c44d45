#include "protocol/base/text.hpp"
#include "protocol/server/routes.hpp"

namespace helix::server {
namespace {

/// A REST route that is one method under another name. `*` in its path is the `provider_id`.
struct RestRoute {
  std::string_view verb;
  std::string_view path;
  std::string_view method;
  int status = 200;
};

constexpr auto kRestRoutes = std::to_array<RestRoute>({
    {"GET", "/api/me/llm-providers", "provider.list"},
    {"POST", "/api/me/llm-providers", "provider.create", 201},
    {"GET", "/api/me/llm-providers/*", "provider.get"},
    {"PATCH", "/api/me/llm-providers/*", "provider.update"},
    {"DELETE", "/api/me/llm-providers/*", "provider.delete", 204},
    {"POST", "/api/me/llm-providers/*/test", "provider.test"},
    {"GET", "/api/me/subjects", "subject.list"},
    {"POST", "/api/me/subjects", "subject.register"},
});

/// What `*` stands for, or nothing, if the path fits the pattern.
std::optional<std::string> match(std::string_view pattern, std::string_view path) {
  const auto star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == path ? std::optional<std::string>("") : std::nullopt;
  const auto after = pattern.substr(star + 1);
  if (path.size() < pattern.size() || !path.starts_with(pattern.substr(0, star)) || !path.ends_with(after))
    return std::nullopt;
  const auto middle = path.substr(star, path.size() - star - after.size());
  return middle.find('/') == std::string_view::npos ? std::optional(percent_decode(middle)) : std::nullopt;
}

void serve_rest(Authenticator& authenticator, const ExchangePtr& exchange, const RestRoute& route,
                const std::string& id) {
  const Caller caller = authenticator.admit(*exchange);
  auto params = from_json<std::map<std::string, Json>>(
      JsonDoc::parse(trim(exchange->body()).empty() ? "{}" : exchange->body()), "the body");
  params["provider_id"] = to_json(id);
  authenticator.call(*authenticator.backend().method(route.method), caller, JsonDoc(to_json(params)),
                     [exchange, &route](Result<Json> answer) {
                       if (!answer.ok()) return refuse(*exchange, answer.error());
                       if (JsonDoc(answer.value())["error"].exists())
                         return exchange->respond_json(409, answer.value());
                       route.status == 204 ? exchange->respond(204, {}, "")
                                           : exchange->respond_json(route.status, answer.value());
                     });
}

void serve_health(Backend& backend, Exchange& exchange) {
  const bool ok = !backend.failure();
  exchange.respond_json(ok ? 200 : 503, json_object("ok", ok, "role", backend.role()));
}

void serve_metrics(Authenticator& authenticator, const ExchangePtr& exchange) {
  authenticator.call(*authenticator.backend().method("node.metrics"), authenticator.admit(*exchange),
                     JsonDoc(Json::empty_object()), [exchange](Result<Json> text) {
                       if (!text.ok()) return refuse(*exchange, text.error());
                       exchange->respond(200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
                                         JsonDoc(text.value()).string());
                     });
}

void route(Authenticator& authenticator, const ExchangePtr& exchange, const std::string& public_url) {
  const std::string_view path = exchange->path();
  bool path_is_known = false;
  std::string id;
  const auto is = [&](std::string_view verb, std::string_view pattern) {
    auto matched = match(pattern, path);
    if (!matched) return false;
    path_is_known = true;
    id = std::move(*matched);
    return exchange->method() == verb;
  };

  if (is("POST", kRpcPath)) return serve_rpc(authenticator, exchange);
  if (exchange->body_size() > kMaxBodyBytes) {
    return exchange->respond_json(
        413, json_object("error", "too_large", "message", body_too_large(*exchange).what()));
  }
  if (is("GET", "/aep/v1/runs/*/events")) return serve_events(authenticator, exchange, id);
  if (is("GET", "/aep/v1/runs/*/export")) return serve_export(authenticator, exchange, id);
  if (is("GET", "/aep/v1/artifacts/*/bytes")) return serve_artifact(authenticator, exchange, id);
  if (is("GET", "/healthz")) return serve_health(authenticator.backend(), *exchange);
  if (is("GET", "/metrics")) return serve_metrics(authenticator, exchange);
  for (const RestRoute& rest : kRestRoutes) {
    if (is(rest.verb, rest.path)) return serve_rest(authenticator, exchange, rest, id);
  }
  if (is("GET", "/.well-known/oauth-authorization-server")) return serve_discovery(exchange, public_url);
  if (is("GET", "/api/auth/oauth2/authorize") || is("POST", "/api/auth/oauth2/authorize"))
    return serve_authorize(authenticator, exchange);
  if (is("POST", "/api/auth/oauth2/register"))
    return serve_oauth_call(authenticator, exchange, "oauth.register");
  if (is("POST", "/api/auth/oauth2/token")) return serve_oauth_call(authenticator, exchange, "oauth.token");
  if (is("POST", "/api/auth/oauth2/revoke")) return serve_oauth_call(authenticator, exchange, "oauth.revoke");
  if (is("POST", "/api/auth/console")) return serve_oauth_call(authenticator, exchange, "console.sign_in");
  for (const ConsoleFile& file : console_files()) {
    if (is("GET", file.path)) return serve_console(*exchange, file);
  }

  if (!path_is_known)
    fail(ErrorKind::not_found, "nothing is served at {}; AEP calls go to /aep/v1/rpc", clip(path, 200));
  exchange->respond_json(405, json_object("error", "method_not_allowed", "message",
                                          fmt::format("this path does not take {}", exchange->method())));
}

}  // namespace

bool is_node_path(std::string_view path) {
  return path == "/healthz" || path == "/metrics" ||
         std::ranges::count(console_files(), path, &ConsoleFile::path) > 0;
}

std::function<void(ExchangePtr)> make_router(Backend& backend, std::string public_url) {
  return [authenticator = std::make_shared<Authenticator>(backend),
          public_url = std::move(public_url)](const ExchangePtr& exchange) {
    if (const auto routed = try_result([&] { route(*authenticator, exchange, public_url); }); !routed.ok())
      refuse(*exchange, routed.error());
  };
}

}  // namespace helix::server
