#pragma once

/// OpenSSL's primitives over strings of bytes. Everything here may be called from any thread.

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace helix {

std::string random_bytes(std::size_t count);

/// The 32-byte digest of the parts, joined.
std::string sha256(std::initializer_list<std::string_view> parts);
inline std::string sha256(std::string_view bytes) { return sha256({bytes}); }
std::string hmac_sha256(std::string_view key, std::string_view message);

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
/// The URL-safe alphabet, without padding.
std::string to_base64url(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

/// AES-256-GCM under a 32-byte key, with a fresh nonce.
std::string encrypt(std::string_view key, std::string_view plain);
/// Throws if the key is another or the bytes were changed.
std::string decrypt(std::string_view key, std::string_view sealed);

/// Ed25519, with a 32-byte private key.
std::string public_key_of(std::string_view private_key);
std::string sign(std::string_view private_key, std::string_view message);
bool is_signed(std::string_view public_key, std::string_view message, std::string_view signature);

/// The SHA-256 of bytes that arrive in pieces.
class Digest {
 public:
  Digest();

  void add(std::string_view bytes);
  /// Of all that was added, in hexadecimal. Nothing may be added afterwards.
  std::string hex();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace helix
