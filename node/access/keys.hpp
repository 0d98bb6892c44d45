#pragma once

/// Keys are stored as hashes of their tokens. Each works only while the key that made it does.

#include <string>

#include "actors/tree/ledger.hpp"
#include "node/vocabulary.hpp"
#include "protocol/base/time.hpp"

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

// Signing the owner in to the console without showing a browser the owner's key. A link holds a code that is
// signed with that key, so making one needs no server. The leader takes each code once, and gives a token.

inline constexpr std::chrono::minutes kSignInLinkLife{10};
inline constexpr std::chrono::days kSignInLife{7};

std::string make_sign_in_code(std::string_view owner_token, Time now);

}  // namespace helix::node
