#include "node/access/keys.hpp"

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
  return !storage::working_chain(rows, key, now).empty();
}

Principal authenticate(const Services& services, std::string_view token) {
  if (token.empty()) fail(ErrorKind::authn_failed, "the request has no bearer token");
  Principal owner{std::string(kOwner), std::string(kOwner), {std::string(kEveryScope)}};
  // Digests are compared, so that the time taken says nothing of the token.
  const std::string owner_digest = sha256(services.data->owner_token());
  if (sha256(token) == owner_digest) return owner;
  const storage::Reader& rows = services.journal->durable();
  auto key = find_key(rows, token);
  const bool signed_in = key && key->kind == KeyKind::console && key->owner_sha256 == to_hex(owner_digest);
  if (!key || (key->kind != KeyKind::key && key->kind != KeyKind::access && !signed_in))
    fail(ErrorKind::authn_failed, "the token is not known");
  auto chain = storage::working_chain(rows, *key, now());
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
