#include "protocol/base/crypto.hpp"

// For `SHA256_Init` and its two companions, which OpenSSL 3 keeps but deprecates.
#define OPENSSL_SUPPRESS_DEPRECATED

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>

#include "protocol/base/error.hpp"

namespace helix {
namespace {

constexpr std::size_t kDigestBytes = 32;
constexpr std::size_t kNonceBytes = 12;
constexpr std::size_t kTagBytes = 16;

template <class T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* object) { Free(object); })>;
using DigestContext = Owned<EVP_MD_CTX, EVP_MD_CTX_free>;
using CipherContext = Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

const unsigned char* in(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
unsigned char* out(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }
int length(std::string_view bytes) { return static_cast<int>(bytes.size()); }

Key signing_key(std::string_view bytes) {
  Key key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, in(bytes), bytes.size()));
  invariant(key != nullptr, "an Ed25519 key has 32 bytes");
  return key;
}

/// Runs AES-256-GCM either way. Encrypting fills `tag`; decrypting checks it.
std::optional<std::string> run_gcm(bool encrypting, std::string_view key, std::string_view nonce,
                                   std::string_view input, std::string& tag) {
  const CipherContext context(EVP_CIPHER_CTX_new());
  std::string output(input.size(), '\0');
  int written = 0;
  EVP_CipherInit_ex(context.get(), EVP_aes_256_gcm(), nullptr, in(key), in(nonce), encrypting ? 1 : 0);
  EVP_CipherUpdate(context.get(), out(output), &written, in(input), length(input));
  if (!encrypting) EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, tag.data());
  if (EVP_CipherFinal_ex(context.get(), out(output), &written) != 1) return std::nullopt;
  if (encrypting) EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, tag.data());
  return output;
}

}  // namespace

std::string random_bytes(std::size_t count) {
  // Every event takes a salt, and a call to OpenSSL costs the same for 16 bytes as for a thousand.
  constexpr std::size_t kRefillBytes = 4096;
  thread_local std::string pool;
  if (pool.size() < count) {
    pool.resize(std::max(count, kRefillBytes));
    invariant(RAND_bytes(out(pool), length(pool)) == 1, "the system has randomness");
  }
  std::string bytes = pool.substr(pool.size() - count);
  pool.erase(pool.size() - count);
  return bytes;
}

std::string sha256(std::initializer_list<std::string_view> parts) {
  // Every event takes two short digests, for which the EVP interface would cost as much again.
  SHA256_CTX context;
  SHA256_Init(&context);
  for (const std::string_view part : parts) SHA256_Update(&context, part.data(), part.size());
  std::string digest(kDigestBytes, '\0');
  SHA256_Final(out(digest), &context);
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string digest(kDigestBytes, '\0');
  HMAC(EVP_sha256(), key.data(), length(key), in(message), message.size(), out(digest), nullptr);
  return digest;
}

std::string to_hex(std::string_view bytes) {
  std::string text(2 * bytes.size(), '\0');
  boost::algorithm::hex_lower(bytes, text.begin());
  return text;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(static_cast<std::size_t>(EVP_EncodeBlock(out(text), in(bytes), length(bytes))));
  return text;
}

std::string to_base64url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int written = EVP_DecodeBlock(out(bytes), in(text), length(text));
  // The count includes a byte for each padding character.
  const int padding = text.ends_with("==") ? 2 : static_cast<int>(text.ends_with('='));
  if (written < padding) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(written - padding));
  return bytes;
}

std::string encrypt(std::string_view key, std::string_view plain) {
  const std::string nonce = random_bytes(kNonceBytes);
  std::string tag(kTagBytes, '\0');
  const std::string cipher = run_gcm(true, key, nonce, plain, tag).value();
  return nonce + tag + cipher;
}

std::string decrypt(std::string_view key, std::string_view sealed) {
  if (sealed.size() >= kNonceBytes + kTagBytes) {
    std::string tag(sealed.substr(kNonceBytes, kTagBytes));
    auto plain =
        run_gcm(false, key, sealed.substr(0, kNonceBytes), sealed.substr(kNonceBytes + kTagBytes), tag);
    if (plain) return std::move(*plain);
  }
  fail(ErrorKind::internal, "a stored secret does not decrypt with this data folder's key");
}

std::string public_key_of(std::string_view private_key) {
  std::string key(32, '\0');
  std::size_t size = key.size();
  EVP_PKEY_get_raw_public_key(signing_key(private_key).get(), out(key), &size);
  return key;
}

std::string sign(std::string_view private_key, std::string_view message) {
  const DigestContext context(EVP_MD_CTX_new());
  std::string signature(64, '\0');
  std::size_t size = signature.size();
  EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, signing_key(private_key).get());
  EVP_DigestSign(context.get(), out(signature), &size, in(message), message.size());
  return signature;
}

bool is_signed(std::string_view public_key, std::string_view message, std::string_view signature) {
  const Key key(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, in(public_key), public_key.size()));
  const DigestContext context(EVP_MD_CTX_new());
  return key && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
         EVP_DigestVerify(context.get(), in(signature), signature.size(), in(message), message.size()) == 1;
}

Digest::Digest() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr);
}

void Digest::add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

std::string Digest::hex() {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return to_hex(digest);
}

}  // namespace helix
