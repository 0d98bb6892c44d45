#include "actors/access/keys.hpp"

#include <fmt/format.h>

#include "protocol/base/crypto.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"

namespace helix::actors {

std::optional<Key> find_key(const storage::Reader& rows, std::string_view token) {
  return storage::find<Key>(rows, "token", to_hex(sha256(token)));
}

bool key_works(const storage::Reader& rows, const Key& key, Time now) {
  for (std::optional<Key> link = key; link; link = storage::get<Key>(rows, link->parent_id)) {
    if (link->revoked_at || (link->expires_at && *link->expires_at <= now)) return false;
    if (link->parent_id == kOwner) return true;
  }
  return false;
}

Principal authenticate(const Services& services, std::string_view token) {
  if (token.empty()) fail(Code::authn_failed, "the request has no bearer token");
  // Digests are compared, so that the time taken says nothing of the token.
  if (sha256(token) == sha256(services.data->owner_token())) {
    return {std::string(kOwner), std::string(kOwner), {std::string(kEveryScope)}};
  }
  const storage::Reader& rows = services.journal->durable();
  auto key = find_key(rows, token);
  if (!key || (key->kind != KeyKind::key && key->kind != KeyKind::access))
    fail(Code::authn_failed, "the token is not known");
  if (!key_works(rows, *key, now())) fail(Code::authn_failed, "the token has expired or been revoked");
  return {std::move(key->name), std::move(key->id), std::move(key->scopes)};
}

void check_scopes(const std::vector<std::string>& scopes) {
  for (const std::string& scope : scopes) {
    if (scope == kEveryScope || std::ranges::count(kScopes, scope) > 0) continue;
    fail(Code::invalid_params, "\"{}\" is not a scope; they are {} and {}", one_line(scope, 80),
         fmt::join(kScopes, ", "), kEveryScope);
  }
}

std::string mint(Ledger& access, Key& key) {
  std::string token = storage::new_token();
  key.id = new_id("key");
  key.created_at = access.now();
  key.token_sha256 = to_hex(sha256(token));
  access.save("key.created", key);
  return token;
}

void revoke(Ledger& access, const Key& key) {
  if (!key.revoked_at)
    access.update("key.revoked", key, [&](Key& revoked) { revoked.revoked_at = access.now(); });
}

void sweep_keys(Services& services) {
  std::vector<std::string> expired;
  storage::scan_times<Key>(services.journal->durable(), "expiry", Time{}, now(),
                           [&](Time, std::string_view id) {
                             expired.emplace_back(id);
                             return true;
                           });
  if (expired.empty()) return;
  const auto sweep = [expired = std::move(expired)](Ledger& access) {
    for (const std::string& id : expired) {
      if (const auto key = storage::get<Key>(access.rows(), id)) access.remove("key.expired", *key);
    }
    return Json{};
  };
  transact(services, kAccessStream, sweep, {});
}

}  // namespace helix::actors
