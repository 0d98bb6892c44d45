#include "node/access/keys.hpp"

#include "node/owners.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::node {
namespace {

constexpr std::size_t kNonceBytes = 9;

/// `claim` is the second at which the code expires, a dot and a nonce.
std::string signed_code(std::string_view owner_token, std::string_view claim) {
  return fmt::format("{}.{}", claim,
                     to_base64url(hmac_sha256(owner_token, fmt::format("sign-in {}", claim))));
}

}  // namespace

std::string make_sign_in_code(std::string_view owner_token, Time now) {
  const auto expiry = std::chrono::floor<std::chrono::seconds>(now + kSignInLinkLife).time_since_epoch();
  return signed_code(owner_token,
                     fmt::format("{}.{}", expiry.count(), to_base64url(random_bytes(kNonceBytes))));
}

Json AccessDecider::decide(Ledger& access, const SignIn& sign_in) {
  const std::string& owner_token = access.transaction().keys().owner_token();
  const std::string& code = sign_in.code;
  const std::string digest = sha256(code);
  if (digest != sha256(signed_code(owner_token, code.substr(0, code.rfind('.')))))
    fail(ErrorKind::authn_failed, "this link is not one of this server's");
  const Time expiry{std::chrono::seconds(whole_number(split(code, '.').front(), "the link's expiry"))};
  if (expiry <= access.now()) fail(ErrorKind::authn_failed, "this link has expired");
  if (find_key(access.rows(), code)) fail(ErrorKind::authn_failed, "this link has already been used");
  access.save("key.created", Key{.id = access.new_id("key"),
                                 .kind = KeyKind::link,
                                 .token_sha256 = to_hex(digest),
                                 .created_at = access.now(),
                                 .expires_at = expiry});
  Key console{.kind = KeyKind::console,
              .name = std::string(kOwner),
              .parent_id = std::string(kOwner),
              .expires_at = access.now() + kSignInLife,
              .owner_sha256 = to_hex(sha256(owner_token))};
  return json_object("token", mint(access, console));
}

Json AccessDecider::decide(Ledger& access, const SignOut& sign_out) {
  const std::string& id = sign_out.sign_in_id;
  if (!id.empty()) revoke(access, storage::require<Key>(access.rows(), id));
  return json_object("ok", true, "revoked", !id.empty());
}

}  // namespace helix::node
