#pragma once

/// Keys are stored as hashes of their tokens. Each works only while the key that made it does.

#include "actors/tree/ledger.hpp"
#include "node/vocabulary.hpp"

namespace helix::node {

/// Throws `authn_failed` unless the token is the owner's, a console's, a key's or an OAuth access token, and
/// still works.
Principal authenticate(const storage::Reader& rows, const std::string& owner_token, std::string_view token,
                       Time now);

/// The key of any kind that has this token, working or not.
std::optional<Key> find_key(const storage::Reader& rows, std::string_view token);

/// Whether neither the key nor any above it has expired or been revoked.
bool key_works(const storage::Reader& rows, const Key& key, Time now);

/// Throws `invalid_params` for a name that is no scope.
void check_scopes(const std::vector<std::string>& scopes);

/// Stores `key` under a new id and returns its token, which is not kept.
std::string mint(Ledger& access, Key& key);

void revoke(Ledger& access, const Key& key);

/// A key as callers see it.
Json view_of(const Key& key);

/// A key sees and revokes itself and those below it.
bool governs(const storage::Reader& rows, const Principal& caller, const Key& key);

}  // namespace helix::node
