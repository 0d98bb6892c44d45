/// OAuth 2.1 for public clients: the authorization code grant with PKCE, and rotating refresh tokens.
/// A refusal is an answer with OAuth's `error` and `error_description`.

#include <fmt/format.h>

#include "node/access/keys.hpp"
#include "node/api/methods.hpp"
#include "node/owners.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "storage/data_folder.hpp"

namespace helix::node {
namespace {

constexpr auto kCodeLife = std::chrono::minutes(5);
constexpr auto kAccessLife = std::chrono::seconds(3600);
constexpr auto kRefreshLife = std::chrono::days(30);
constexpr std::string_view kOfflineScope = "offline_access";
constexpr std::string_view kDefaultScope =
    "offline_access agent.read agent.write run.create run.read stream.subscribe";

/// A client's id is its registration, encrypted, so callers with no key store nothing.
struct OAuthClient {
  std::string client_name = "An application";
  std::vector<std::string> redirect_uris;

  HELIX_FIELDS(client_name, REQUIRED(redirect_uris))
};

/// What a grant remembers of the request that it answers.
struct Consent {
  std::string client_id;
  std::string redirect_uri;
  std::string code_challenge;

  HELIX_FIELDS(client_id, redirect_uri, code_challenge)
};

Json oauth_error(std::string_view error, std::string_view description) {
  return json_object("error", error, "error_description", description);
}

std::string translate(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; at < from.size(); ++at) std::ranges::replace(text, from[at], to[at]);
  return text;
}

/// The URI without its port, if it is plain HTTP to this machine: a native client picks its port at run time.
std::optional<std::string> loopback_form(std::string_view uri) {
  for (const std::string_view origin : {"http://localhost", "http://127.0.0.1", "http://[::1]"}) {
    if (!uri.starts_with(origin)) continue;
    auto rest = uri.substr(origin.size());
    if (rest.starts_with(':'))
      rest.remove_prefix(std::min(rest.find_first_not_of("0123456789", 1), rest.size()));
    if (rest.empty() || rest.starts_with('/')) return std::string(origin).append(rest);
  }
  return std::nullopt;
}

bool is_safe_redirect(const std::string& uri) {
  const bool plain =
      std::ranges::all_of(uri, [](char c) { return c > ' ' && c <= '~' && c != '#' && c != '\\'; });
  const bool app_scheme =
      uri.substr(0, uri.find(':')).find('.') != std::string::npos && glob_match("[a-z]*:/*", uri);
  return plain && (uri.starts_with("https://") || loopback_form(uri) || app_scheme);
}

std::vector<std::string> scopes_in(std::string_view text) {
  std::vector<std::string> scopes;
  for (const std::string_view scope : split(text, ' ')) {
    if (!scope.empty()) scopes.emplace_back(scope);
  }
  return scopes;
}

/// Checks an authorization request. With `redirect`, an error may be sent back to the client.
Json examine(const Call& call, const storage::DataFolder& keys) {
  const JsonDoc& params = call.params;
  const auto client = try_result([&] {
    const std::string sealed = translate(params["client_id"].string(), "-_.", "+/=");
    return from_json<OAuthClient>(JsonDoc::parse(keys.unseal(sealed)));
  });
  if (!client.ok()) return oauth_error("invalid_client", "client_id is not registered here");
  const std::string uri = params["redirect_uri"].string();
  const auto same = [&](const std::string& known) {
    return loopback_form(known).value_or(known) == loopback_form(uri).value_or(uri);
  };
  if (std::ranges::none_of(client.value().redirect_uris, same))
    return oauth_error("invalid_request", "redirect_uri is not one that the client registered");

  const auto back = [](const Json& error) { return merged(error, json_object("redirect", true)); };
  if (params["response_type"].view() != "code")
    return back(oauth_error("unsupported_response_type", "response_type must be code"));
  constexpr std::size_t kChallengeLength = 43;
  if (params["code_challenge_method"].view() != "S256" ||
      params["code_challenge"].view().size() != kChallengeLength) {
    return back(oauth_error("invalid_request",
                            "PKCE is required: send code_challenge, with code_challenge_method S256"));
  }
  const auto scopes = scopes_in(params["scope"].view(kDefaultScope));
  auto proper = scopes;
  std::erase(proper, kOfflineScope);
  if (const auto known = try_result([&] { check_scopes(proper); }); !known.ok())
    return back(oauth_error("invalid_scope", known.error().what()));
  return json_object("client_name", client.value().client_name, "scopes", scopes);
}

std::string issue(Ledger& access, const Key& grant, KeyKind kind, Millis life,
                  std::vector<std::string> scopes = {}) {
  Key key{.kind = kind,
          .name = grant.name,
          .scopes = std::move(scopes),
          .parent_id = grant.id,
          .expires_at = access.now() + life};
  return mint(access, key);
}

void oauth_register(const Call& call, const storage::DataFolder& keys) {
  constexpr std::size_t kMaxRegistrationBytes = 2000;
  const auto client = from_json<OAuthClient>(call.params);
  if (client.redirect_uris.empty() || !std::ranges::all_of(client.redirect_uris, is_safe_redirect)) {
    return call.reply(oauth_error(
        "invalid_redirect_uri", "each must be https, http to this machine, or an application's own scheme"));
  }
  const Json registration = to_json(client);
  if (registration.text().size() > kMaxRegistrationBytes)
    return call.reply(oauth_error("invalid_client_metadata", "it is too long"));
  call.reply(
      merged(registration,
             json_object("client_id", translate(keys.seal(registration.text()), "+/=", "-_."),
                         "token_endpoint_auth_method", "none", "grant_types",
                         names("authorization_code", "refresh_token"), "response_types", names("code"))));
}

void oauth_describe(const Call& call, const storage::DataFolder& keys) { call.reply(examine(call, keys)); }

void oauth_authorize(const Call& call, const storage::DataFolder& keys, const AccessOwner& access) {
  const Json examined = examine(call, keys);
  const JsonDoc request(examined);
  if (request["error"].exists()) return call.reply(examined);
  // Only what the consenting key has itself is granted.
  auto scopes = from_json<std::vector<std::string>>(request["scopes"]);
  std::erase_if(scopes, [&](const auto& scope) { return scope != kOfflineScope && !call.caller.has(scope); });
  Key grant{.kind = KeyKind::grant,
            .name = call.caller.name,
            .scopes = std::move(scopes),
            .parent_id = call.caller.key_id,
            .oauth = to_json(from_json<Consent>(call.params))};
  access.send(ToAccess{GrantConsent{std::move(grant)}}, call.reply);
}

void oauth_token(const Call& call, const AccessOwner& access) {
  const std::string_view type = call.params["grant_type"].view();
  if (type != "authorization_code" && type != "refresh_token") {
    return call.reply(
        oauth_error("unsupported_grant_type", "grant_type must be authorization_code or refresh_token"));
  }
  access.send(ToAccess{RedeemGrant{type == "refresh_token" ? KeyKind::refresh : KeyKind::code, call.params}},
              call.reply);
}

void oauth_revoke(const Call& call, const AccessOwner& access) {
  access.send(ToAccess{RevokeGrant{call.text("token")}}, call.reply);
}

}  // namespace

Json AccessDecider::decide(Ledger& access, GrantConsent& consent) {
  mint(access, consent.grant);
  return json_object("code", issue(access, consent.grant, KeyKind::code, kCodeLife));
}

Json AccessDecider::decide(Ledger& access, const RedeemGrant& redemption) {
  const KeyKind kind = redemption.kind;
  const JsonDoc& params = redemption.form;
  const auto token = find_key(access.rows(), params[kind == KeyKind::code ? "code" : "refresh_token"].view());
  if (!token || token->kind != kind) return oauth_error("invalid_grant", "the code or token is not known");
  const auto grant = storage::require<Key>(access.rows(), token->parent_id);
  // Each is good once. A second use means that someone else has it, so all that came of it is withdrawn.
  if (token->revoked_at) revoke(access, grant);
  if (!key_works(access.rows(), *token, access.now()))
    return oauth_error("invalid_grant", "the code or token has been used, revoked or has expired");
  const auto consent = from_json<Consent>(grant.oauth);
  if (params["client_id"].view() != consent.client_id)
    return oauth_error("invalid_grant", "it was issued to another client");
  auto scopes = params["scope"].view().empty() ? grant.scopes : scopes_in(params["scope"].view());
  if (!std::ranges::all_of(scopes,
                           [&](const auto& scope) { return Principal{.scopes = grant.scopes}.has(scope); })) {
    return oauth_error("invalid_scope", "the scope is wider than was granted");
  }
  revoke(access, *token);
  if (kind == KeyKind::code &&
      (params["redirect_uri"].view(consent.redirect_uri) != consent.redirect_uri ||
       to_base64url(sha256(params["code_verifier"].view())) != consent.code_challenge)) {
    return oauth_error("invalid_grant",
                       "redirect_uri or code_verifier does not match the authorization request");
  }
  Json answer = json_object("access_token", issue(access, grant, KeyKind::access, kAccessLife, scopes),
                            "token_type", "Bearer", "expires_in", kAccessLife.count(), "scope",
                            fmt::format("{}", fmt::join(scopes, " ")));
  if (std::ranges::count(grant.scopes, kOfflineScope) == 0) return answer;
  return merged(answer, json_object("refresh_token", issue(access, grant, KeyKind::refresh, kRefreshLife)));
}

Json AccessDecider::decide(Ledger& access, const RevokeGrant& revocation) {
  const auto key = find_key(access.rows(), revocation.token);
  if (key && (key->kind == KeyKind::access || key->kind == KeyKind::refresh))
    revoke(access, storage::require<Key>(access.rows(), key->parent_id));
  return Json::empty_object();
}

MethodRows oauth_methods(const storage::DataFolder& keys, const AccessOwner& access) {
  return {
      {{.name = "oauth.register", .over_rpc = false}, given(oauth_register, keys)},
      {{.name = "oauth.describe", .over_rpc = false}, given(oauth_describe, keys)},
      {{.name = "oauth.authorize", .over_rpc = false}, given(oauth_authorize, keys, access)},
      {{.name = "oauth.token", .over_rpc = false}, given(oauth_token, access)},
      {{.name = "oauth.revoke", .over_rpc = false}, given(oauth_revoke, access)},
  };
}

}  // namespace helix::node
