#pragma once

/// All that the owner of the stream of keys and sessions can be asked.

#include <variant>

#include "protocol/access.hpp"
#include "protocol/messages/address.hpp"

namespace helix::actors {

/// Open a session with those of these capabilities that are true, and answer as `initialize` does.
struct OpenSession {
  std::string key_name;
  std::map<std::string, bool> capabilities;
};

/// Remove these sessions, which are old.
struct RemoveSessions {
  std::vector<Session> sessions;
};

/// Store this key, unless one that works has its name. The answer has its token, which is not kept.
struct CreateKey {
  Key key;
};

/// Revoke the key of this name, if it is the caller's or below it.
struct RevokeKey {
  std::string name;
  Principal caller;
};

/// Remove these codes and tokens, which have expired.
struct SweepKeys {
  std::vector<std::string> ids;
};

/// Take the code of a sign-in link, once, and answer with a token that acts as the owner.
struct SignIn {
  std::string code;
};

/// Revoke such a token. The id is empty for a caller who has another kind.
struct SignOut {
  std::string sign_in_id;
};

/// Store this OAuth grant, and answer with its code.
struct GrantConsent {
  Key grant;
};

/// Exchange an OAuth code or refresh token, once, for tokens. `form` is the client's request.
struct RedeemGrant {
  KeyKind kind = KeyKind::code;
  JsonDoc form;
};

/// Revoke the OAuth grant that this token came of, if there is one.
struct RevokeGrant {
  std::string token;
};

using AccessCommand = std::variant<OpenSession, RemoveSessions, CreateKey, RevokeKey, SweepKeys, SignIn,
                                   SignOut, GrantConsent, RedeemGrant, RevokeGrant>;

/// Do this, and answer once it is on disk. A refusal writes nothing.
struct ToAccess {
  using Reply = Json;
  static constexpr std::string_view stream = "access";
  AccessCommand command;
};

using AccessOwner = Address<ToAccess>;

}  // namespace helix::actors
