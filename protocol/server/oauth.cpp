/// The HTTP side of OAuth: discovery, the consent page, and form bodies. There are no cookies: consent is
/// given by presenting a key, so no other site can give it.

#include <boost/algorithm/string/replace.hpp>

#include "protocol/base/text.hpp"
#include "protocol/server/routes.hpp"

namespace helix::server {
namespace {

std::string html_text(std::string_view text) {
  std::string escaped = printable(text);
  for (const auto& [from, to] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}) {
    boost::replace_all(escaped, from, to);
  }
  return escaped;
}

void show_page(Exchange& exchange, int status, std::string_view content) {
  constexpr std::string_view kHead = R"(<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>Helix</title>
<style>:root { color-scheme: light dark } body { font: 1rem/1.5 system-ui; max-width: 32rem; margin: 4rem auto;
padding: 0 1rem; overflow-wrap: anywhere } input, button { font: inherit; padding: .4rem .8rem }
input { width: 100%; box-sizing: border-box } [role=alert] { color: #d33 }</style>)";
  exchange.respond(
      status,
      {{"Content-Type", "text/html; charset=utf-8"},
       {"Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"},
       {"Cache-Control", "no-store"},
       {"Referrer-Policy", "no-referrer"}},
      std::string(kHead).append(content));
}

void ask_consent(Exchange& exchange, const Form& request, JsonView described,
                 const std::optional<Error>& problem) {
  std::string page = fmt::format("<h1>Let {} use Helix?</h1><p>It asks for:</p><ul>",
                                 html_text(described["client_name"].view()));
  for (const JsonView scope : described["scopes"].items())
    page += fmt::format("<li>{}</li>", html_text(scope.view()));
  page += fmt::format("</ul><p>It gets those that your key has. You will return to {}.</p>",
                      html_text(request.at("redirect_uri")));
  if (problem) page += fmt::format(R"(<p role="alert">{}</p>)", html_text(problem->what()));
  page += R"(<form method="post">)";
  for (const auto& [name, value] : request) {
    page += fmt::format(R"(<input type="hidden" name="{}" value="{}">)", html_text(name), html_text(value));
  }
  page += R"(<p><label>Your key <input type="password" name="token" autocomplete="off" autofocus></label></p>
<button name="decision" value="allow">Allow</button> <button name="decision" value="deny">Deny</button></form>)";
  show_page(exchange, problem ? 401 : 200, page);
}

void send_back(Exchange& exchange, const Form& request, Form outcome) {
  if (request.contains("state")) outcome["state"] = request.at("state");
  std::string location = request.at("redirect_uri");
  for (const auto& [name, value] : outcome) {
    location += fmt::format("{}{}={}", location.find('?') == std::string::npos ? '?' : '&', name,
                            percent_encode(value));
  }
  exchange.respond(exchange.method() == "GET" ? 302 : 303,
                   {{"Location", location}, {"Cache-Control", "no-store"}}, "");
}

void call_with(Backend& backend, std::string_view method, const ExchangePtr& exchange, Principal caller,
               const Json& params, std::function<void(const JsonDoc&)> then) {
  backend.call(
      *backend.method(method),
      {std::move(caller), JsonDoc(params), [exchange, then = std::move(then)](const Result<Json>& answer) {
         answer.ok() ? then(JsonDoc(answer.value())) : refuse(*exchange, answer.error());
       }});
}

}  // namespace

void serve_discovery(const ExchangePtr& exchange, const std::string& public_url) {
  const std::string issuer =
      !public_url.empty()
          ? public_url
          : fmt::format("{}://{}", exchange->is_tls() ? "https" : "http", exchange->header("Host"));
  const std::string base = issuer + "/api/auth/oauth2/";
  std::vector<std::string_view> scopes(kScopes.begin(), kScopes.end());
  scopes.emplace_back("offline_access");
  exchange->respond_json(
      200, json_object("issuer", issuer, "authorization_endpoint", base + "authorize", "token_endpoint",
                       base + "token", "registration_endpoint", base + "register", "revocation_endpoint",
                       base + "revoke", "scopes_supported", scopes, "response_types_supported", names("code"),
                       "grant_types_supported", names("authorization_code", "refresh_token"),
                       "code_challenge_methods_supported", names("S256"),
                       "token_endpoint_auth_methods_supported", names("none")));
}

void serve_authorize(Authenticator& authenticator, const ExchangePtr& exchange) {
  Form request = parse_form(exchange->query());
  Form answer = parse_form(exchange->body());
  const auto take = [&answer](const std::string& name) {
    return answer.contains(name) ? answer.extract(name).mapped() : "";
  };
  const std::string decision = take("decision");
  std::string token(trim(take("token")));
  if (token.empty()) token = token_of(*exchange);
  request.merge(answer);

  Backend& backend = authenticator.backend();
  call_with(backend, "oauth.describe", exchange, {}, to_json(request),
            [=, &backend](const JsonDoc& described) {
              if (described["error"].exists()) {
                const std::string why = described["error_description"].string();
                // An address that the client did not register is never redirected to.
                if (!described["redirect"].boolean())
                  return show_page(*exchange, 400, "<h1>This request is not valid</h1><p>" + html_text(why));
                return send_back(*exchange, request,
                                 {{"error", described["error"].string()}, {"error_description", why}});
              }
              if (decision == "deny") return send_back(*exchange, request, {{"error", "access_denied"}});
              if (token.empty() && decision.empty())
                return ask_consent(*exchange, request, described, std::nullopt);
              const auto caller = try_result([&] { return backend.authenticate(token); });
              if (!caller.ok()) return ask_consent(*exchange, request, described, caller.error());
              call_with(backend, "oauth.authorize", exchange, caller.value(), to_json(request),
                        [=](const JsonDoc& granted) {
                          send_back(*exchange, request, {{"code", granted["code"].string()}});
                        });
            });
}

void serve_oauth_call(Authenticator& authenticator, const ExchangePtr& exchange, std::string_view method) {
  authenticator.count({});  // all callers without a key share one allowance
  const bool registering = method == "oauth.register";
  const Json params = registering ? Json::parse(exchange->body()) : to_json(parse_form(exchange->body()));
  call_with(authenticator.backend(), method, exchange, {}, params,
            [exchange, registering](const JsonDoc& answer) {
              exchange->respond_json(answer["error"].exists() ? 400
                                     : registering            ? 201
                                                              : 200,
                                     answer.json(), {{"Cache-Control", "no-store"}});
            });
}

}  // namespace helix::server
