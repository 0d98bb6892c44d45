#include "node/access/keys.hpp"

#include <fmt/format.h>

#include "node/owners.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::node {

std::optional<Key> find_key(const storage::Reader& rows, std::string_view token) {
  return storage::find<Key>(rows, "token", to_hex(sha256(token)));
}

bool key_works(const storage::Reader& rows, const Key& key, Time now) {
  return !storage::working_chain(rows, key, now).empty();
}

Principal authenticate(const storage::Reader& rows, const std::string& owner_token, std::string_view token,
                       Time now) {
  if (token.empty()) fail(ErrorKind::authn_failed, "the request has no bearer token");
  Principal owner{std::string(kOwner), std::string(kOwner), {std::string(kEveryScope)}};
  // Digests are compared, so that the time taken says nothing of the token.
  const std::string owner_digest = sha256(owner_token);
  if (sha256(token) == owner_digest) return owner;
  auto key = find_key(rows, token);
  const bool signed_in = key && key->kind == KeyKind::console && key->owner_sha256 == to_hex(owner_digest);
  if (!key || (key->kind != KeyKind::key && key->kind != KeyKind::access && !signed_in))
    fail(ErrorKind::authn_failed, "the token is not known");
  auto chain = storage::working_chain(rows, *key, now);
  if (chain.empty()) fail(ErrorKind::authn_failed, "the token has expired or been revoked");
  if (signed_in) {
    owner.sign_in_id = key->id;
    return owner;
  }
  return {std::move(key->name), std::move(key->id), std::move(key->scopes), std::move(chain.back().name)};
}

void check_scopes(const std::vector<std::string>& scopes) {
  for (const std::string& scope : scopes) {
    if (scope == kEveryScope || std::ranges::count(kScopes, scope) > 0) continue;
    fail(ErrorKind::invalid_params, "\"{}\" is not a scope; they are {} and {}", one_line(scope, 80),
         fmt::join(kScopes, ", "), kEveryScope);
  }
}

std::string mint(Ledger& access, Key& key) {
  // Every request walks the chain above its key.
  constexpr std::size_t kLongestChain = 16;
  const auto parent = storage::get<Key>(access.rows(), key.parent_id);
  if (parent && storage::working_chain(access.rows(), *parent, access.now()).size() >= kLongestChain)
    fail(ErrorKind::ceiling_exceeded, "keys that make keys nest at most {} deep", kLongestChain);
  std::string token = storage::new_token();
  key.id = access.new_id("key");
  key.created_at = access.now();
  key.token_sha256 = to_hex(sha256(token));
  access.save("key.created", key);
  return token;
}

void revoke(Ledger& access, const Key& key) {
  if (!key.revoked_at)
    access.update("key.revoked", key, [&](Key& revoked) { revoked.revoked_at = access.now(); });
}

Json view_of(const Key& key) {
  return json_object("id", key.id, "name", key.name, "scopes", key.scopes, "created_at", key.created_at);
}

bool governs(const storage::Reader& rows, const Principal& caller, const Key& key) {
  for (std::optional<Key> link = key; link; link = storage::get<Key>(rows, link->parent_id)) {
    if (link->id == caller.key_id || link->parent_id == caller.key_id) return true;
  }
  return false;
}

Json AccessDecider::decide(Ledger& access, const OpenSession& open) {
  Session session{access.new_id("ses"), open.key_name};
  for (const auto& [name, on] : open.capabilities) {
    if (on) session.capabilities.push_back(name);
  }
  access.save("session.opened", session);
  return json_object("server_info", json_object("name", "helix", "version", HELIX_VERSION),
                     "protocol_version", kProtocolVersion, "capabilities", open.capabilities, "session_id",
                     session.id);
}

Json AccessDecider::decide(Ledger& access, const RemoveSessions& removal) {
  const std::vector<Session>& old = removal.sessions;
  for (const Session& session : old) storage::remove(access.rows(), session);
  access.append({"sessions.removed", json_object("first_id", old.front().id, "last_id", old.back().id)});
  return {};
}

Json AccessDecider::decide(Ledger& access, CreateKey& creation) {
  Key& key = creation.key;
  const auto named = storage::find<Key>(access.rows(), "name", key.name);
  if (key.name == kOwner || (named && key_works(access.rows(), *named, access.now()))) {
    fail(ErrorKind::lifecycle_conflict, "there is already a key named \"{}\"", key.name);
  }
  if (named) revoke(access, *named);
  const std::string token = mint(access, key);
  return merged(view_of(key), json_object("token", token));
}

Json AccessDecider::decide(Ledger& access, const RevokeKey& revocation) {
  const auto& [name, caller] = revocation;
  if (name == kOwner)
    fail(ErrorKind::invalid_params,
         "to replace the owner's key, stop the server and delete owner.token in its data folder");
  const auto key = storage::find<Key>(access.rows(), "name", name);
  if (!key) storage::refuse_missing("key", name);
  if (!governs(access.rows(), caller, *key))
    fail(ErrorKind::authz_denied, "a key can revoke only itself and the keys that it made");
  revoke(access, *key);
  return json_object("ok", true, "name", name);
}

Json AccessDecider::decide(Ledger& access, const SweepKeys& sweep) {
  for (const std::string& id : sweep.ids) {
    if (const auto key = storage::get<Key>(access.rows(), id)) access.remove("key.expired", *key);
  }
  return {};
}

}  // namespace helix::node
