#pragma once

/// Who may call, and what they agreed with the server.

#include <algorithm>

#include "protocol/base/fields.hpp"
#include "protocol/policy.hpp"

namespace helix {

/// Grants every scope.
inline constexpr std::string_view kEveryScope = "aep:*";

inline constexpr auto kScopes =
    names("agent.read", "agent.write", "run.read", "run.create", "run.cancel", "stream.subscribe",
          "memory.read", "memory.write", "tool.invoke", "subject.read", "subject.export", "subject.erase",
          "provider.read", "provider.write", "hold.decide");

inline constexpr auto kCapabilities =
    names("self.learning_memory", "messaging.peer", "compliance.gdpr", "self.modify_prompt", "streaming.sse",
          "runner.byo_llm", "tools.mcp_external", "self.spawn_subagent", "auth.oauth2", "helix.holds",
          "helix.missions", "helix.control");

inline constexpr std::string_view kProtocolVersion = "aep-2026-04-24";

/// The name of a key that the owner made, which answers for every key and token below it. What the
/// configuration opens to keys, it opens by this name. None stands for the owner.
using TopKey = std::optional<std::string>;

/// Whether the `keys` list of a table in the configuration lets this caller in.
inline bool is_open_to(const std::vector<std::string>& keys, const TopKey& key) {
  return !key || std::ranges::any_of(keys, [&](const auto& name) { return name == *key || name == "*"; });
}

/// The holder of a valid token.
struct Principal {
  std::string name;    ///< the key's; an OAuth token bears that of the key that consented
  std::string key_id;  ///< `owner` for the data folder's own key
  std::vector<std::string> scopes;
  TopKey top_key;
  std::string sign_in_id;  ///< set for an owner whom a link signed in to the console

  bool is_owner() const { return key_id == kOwner; }
  /// Whose share of the server its calls count against, so that making more keys gains nothing.
  const std::string& holder() const { return top_key ? *top_key : name; }
  bool has(std::string_view scope) const {
    return std::ranges::any_of(scopes, [&](const auto& own) { return own == scope || own == kEveryScope; });
  }
  void require(std::string_view scope) const {
    if (!has(scope)) fail(ErrorKind::authz_denied, "the key \"{}\" lacks the scope {}", name, scope);
  }
};

/// `code`, `access` and `refresh` belong to one OAuth `grant`, which has no token of its own.
/// A `link` is a sign-in link that has been used, and `console` the token that it gave.
enum class KeyKind { key, grant, code, access, refresh, link, console };
constexpr auto enum_names(KeyKind) {
  return names("key", "grant", "code", "access", "refresh", "link", "console");
}

/// A credential. It works only while every key above it does.
struct Key {
  std::string id;
  KeyKind kind = KeyKind::key;
  std::string name;
  std::vector<std::string> scopes;
  std::string parent_id;  ///< the key that made it
  std::string token_sha256;
  Time created_at;
  std::optional<Time> expires_at;
  std::optional<Time> revoked_at;
  Json oauth;                ///< a grant's client, redirect and challenge
  std::string owner_sha256;  ///< a console's token lasts only while this is the hash of the owner's

  HELIX_FIELDS(id, kind, name, scopes, parent_id, token_sha256, created_at, expires_at, revoked_at, oauth,
               owner_sha256)
};

struct Session {
  std::string id;
  std::string key_name;
  std::vector<std::string> capabilities;

  /// Throws `capability_not_supported` unless the session has this capability.
  void require(std::string_view capability) const {
    if (std::ranges::count(capabilities, capability) > 0) return;
    fail(ErrorKind::capability_not_supported, "this call needs the capability {}: request it in initialize",
         capability);
  }

  HELIX_FIELDS(id, key_name, capabilities)
};

}  // namespace helix
