#include "cli/cluster/certificates.hpp"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <memory>

#include "actors/mesh/certificate.hpp"
#include "config/cluster_settings.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"

namespace helix::cli {
namespace {

constexpr std::size_t kMaxNameBytes = 64;  // of a CommonName
constexpr int kValidDays = 7305;
constexpr int kBackdatedDays = 2;  // for a node whose clock is behind
constexpr int kSerialBits = 127;
constexpr int kGreetingSeconds = 3;
constexpr int kGreetingPollMs = 100;

template <class T>
using Held = std::unique_ptr<T, void (*)(T*)>;

struct Identity {
  Held<X509> certificate;
  Held<EVP_PKEY> key;
};

/// Reads a file with one of OpenSSL's `PEM_read_bio_` functions.
template <class T, class Read>
Held<T> read_pem(const fs::path& path, Read read, void (*release)(T*), std::string_view what) {
  const std::string text = read_file(path);
  const Held<BIO> source(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all);
  // Without a passphrase, OpenSSL would ask the terminal for one.
  std::string passphrase;
  Held<T> object(read(source.get(), nullptr, nullptr, passphrase.data()), release);
  if (!object) fail(ErrorKind::invalid_params, "{} is not {} in PEM form", path.string(), what);
  return object;
}

Held<X509> read_certificate(const fs::path& path) {
  return read_pem(path, PEM_read_bio_X509, X509_free, "a certificate");
}

Identity read_identity(const fs::path& certificate, const fs::path& key) {
  Identity identity{read_certificate(certificate),
                    read_pem(key, PEM_read_bio_PrivateKey, EVP_PKEY_free, "an unencrypted key")};
  if (X509_check_private_key(identity.certificate.get(), identity.key.get()) != 1)
    fail(ErrorKind::invalid_params, "{} is not the key of {}", key.string(), certificate.string());
  return identity;
}

void write_pem(const fs::path& path, const std::function<int(BIO*)>& write) {
  const Held<BIO> sink(BIO_new(BIO_s_mem()), BIO_free_all);
  invariant(write(sink.get()) == 1, "a key or certificate has a PEM form");
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(sink.get(), &text));
  write_file_durably(path, {text, size});
}

void write_identity(const Identity& identity, const fs::path& certificate, const fs::path& key) {
  write_pem(key, [&](BIO* sink) {
    return PEM_write_bio_PrivateKey(sink, identity.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
  write_pem(certificate, [&](BIO* sink) { return PEM_write_bio_X509(sink, identity.certificate.get()); });
}

/// A node's identity, or without an `authority` that of a new authority.
Identity new_identity(const std::string& name, const Identity* authority = nullptr, NodeRole role = {}) {
  Identity made{{X509_new(), X509_free}, {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}};
  X509* certificate = made.certificate.get();
  const Identity& signer = authority != nullptr ? *authority : made;

  const Held<BIGNUM> serial(BN_new(), BN_free);
  BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY);
  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate));
  X509_set_version(certificate, X509_VERSION_3);
  X509_time_adj_ex(X509_getm_notBefore(certificate), -kBackdatedDays, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(certificate), kValidDays, 0, nullptr);
  const auto describe = [&](int kind, const std::string& text) {
    X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), kind, MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1, 0);
  };
  if (authority != nullptr) describe(NID_organizationalUnitName, std::string(name_of(role)));
  describe(NID_commonName, name);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));
  X509_set_pubkey(certificate, made.key.get());

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  const auto extend = [&](int kind, const std::string& value) {
    const Held<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()),
                                         X509_EXTENSION_free);
    invariant(extension && X509_add_ext(certificate, extension.get(), -1) == 1,
              "OpenSSL knows the extension");
  };
  extend(NID_subject_key_identifier, "hash");
  if (authority == nullptr) {
    extend(NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    extend(NID_key_usage, "critical,keyCertSign,cRLSign");
  } else {
    extend(NID_authority_key_identifier, "keyid,issuer");
    extend(NID_basic_constraints, "critical,CA:FALSE");
    extend(NID_key_usage, "critical,digitalSignature");
    extend(NID_ext_key_usage, "serverAuth,clientAuth");
    extend(NID_subject_alt_name, "DNS:" + name);
  }
  if (X509_sign(certificate, signer.key.get(), EVP_sha256()) == 0)
    fail(ErrorKind::invalid_params, "the authority's key cannot sign with SHA-256");
  return made;
}

Identity authority_of(const fs::path& folder) {
  const fs::path certificate = folder / config::kAuthorityFile;
  const fs::path key = folder / kAuthorityKeyFile;
  if (fs::exists(certificate) != fs::exists(key)) {
    fail(ErrorKind::invalid_params, "{} has only one of the authority's {} and {}; put the other back",
         folder.string(), config::kAuthorityFile, kAuthorityKeyFile);
  }
  if (fs::exists(key)) return read_identity(certificate, key);
  // With a name of its own, a stranger is refused as unknown and not as a forgery.
  Identity authority = new_identity("Helix cluster " + to_hex(random_bytes(4)));
  write_identity(authority, certificate, key);
  return authority;
}

void check_node_name(const std::string& name) {
  if (!is_plain_id(name)) {
    fail(ErrorKind::invalid_params,
         "\"{}\" cannot name a node: use at most {} letters, digits, -, _ and ., with no dot first",
         one_line(name, 80), kMaxNameBytes);
  }
  if (name == config::kAuthorityFile || name == kAuthorityKeyFile)
    fail(ErrorKind::invalid_params, "\"{}\" cannot name a node: it is a file of the authority's", name);
}

}  // namespace

void issue_certificates(const fs::path& folder, const std::vector<std::string>& names, NodeRole role) {
  for (const std::string& name : names) {
    check_node_name(name);
    if (std::ranges::count(names, name) > 1) fail(ErrorKind::invalid_params, "\"{}\" is named twice", name);
  }
  if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
  const Descriptor lock = Descriptor::open(folder, O_RDONLY | O_DIRECTORY);
  TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX));
  for (const std::string& name : names) {
    if (fs::exists(fs::symlink_status(folder / name))) {
      fail(ErrorKind::invalid_params, "{} exists, and a key is never overwritten; name only the new nodes",
           (folder / name).string());
    }
  }

  const Identity authority = authority_of(folder);
  for (const std::string& name : names) {
    const TempDir draft(folder);
    write_file_durably(draft.path() / config::kAuthorityFile, read_file(folder / config::kAuthorityFile));
    write_identity(new_identity(name, &authority, role), draft.path() / config::kCertificateFile,
                   draft.path() / config::kKeyFile);
    fs::rename(draft.path(), folder / name);
  }
}

Time certificate_expiry(const fs::path& folder) {
  std::tm end{};
  ASN1_TIME_to_tm(X509_get0_notAfter(read_certificate(folder / config::kCertificateFile).get()), &end);
  return Time(std::chrono::seconds(timegm(&end)));
}

std::string greet_peer(const fs::path& folder, const std::string& address) {
  const Held<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_use_certificate_chain_file(context.get(), (folder / config::kCertificateFile).c_str());
  SSL_CTX_use_PrivateKey_file(context.get(), (folder / config::kKeyFile).c_str(), SSL_FILETYPE_PEM);
  SSL_CTX_load_verify_file(context.get(), (folder / config::kAuthorityFile).c_str());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_quiet_shutdown(context.get(), 1);
  const Held<BIO> link(BIO_new_ssl_connect(context.get()), BIO_free_all);
  BIO_set_conn_hostname(link.get(), address.c_str());
  SSL* session = nullptr;
  BIO_get_ssl(link.get(), &session);

  const auto on_broken_pipe = std::signal(SIGPIPE, SIG_IGN);
  const bool greeted = BIO_do_connect_retry(link.get(), kGreetingSeconds, kGreetingPollMs) == 1;
  std::signal(SIGPIPE, on_broken_pipe);
  ERR_clear_error();
  if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
    fail(ErrorKind::internal, "its certificate does not pass with this node's {}: {}", config::kAuthorityFile,
         X509_verify_cert_error_string(verdict));
  }
  if (!greeted) fail(ErrorKind::internal, "no node answers there; give the `listen` of its [cluster] table");
  return actors::certified_by(*SSL_get0_peer_certificate(session)).name;
}

}  // namespace helix::cli
