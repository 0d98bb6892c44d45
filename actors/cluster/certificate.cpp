#include "actors/cluster/certificate.hpp"

#include <openssl/ssl.h>

#include "config/cluster_settings.hpp"
#include "protocol/base/ids.hpp"

namespace helix::actors {

std::string certified_name(const fs::path& certs) {
  const fs::path certificate_file = certs / config::kCertificateFile;
  const auto require = [](bool holds, const fs::path& file, std::string_view complaint) {
    if (holds) return;
    fail(Code::invalid_params, "{} {}; `helix cluster certs DIR NAME...` makes a folder for each node",
         file.string(), fs::exists(file) ? complaint : "is missing");
  };
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  require(SSL_CTX_use_certificate_chain_file(tls.get(), certificate_file.c_str()) == 1, certificate_file,
          "cannot be read as a certificate");
  const fs::path key_file = certs / config::kKeyFile;
  require(SSL_CTX_use_PrivateKey_file(tls.get(), key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(tls.get()) == 1,
          key_file, "cannot be read as the key of that node's certificate");
  const fs::path authority_file = certs / config::kAuthorityFile;
  require(SSL_CTX_load_verify_file(tls.get(), authority_file.c_str()) == 1, authority_file,
          "cannot be read as a certificate");

  X509* certificate = SSL_CTX_get0_certificate(tls.get());
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(tls.get(), &chain);
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> check(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(tls.get()), certificate, chain);
  const bool valid = X509_verify_cert(check.get()) == 1;
  require(valid, certificate_file,
          fmt::format("is not valid under {}: {}", config::kAuthorityFile,
                      X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()))));

  std::array<char, 256> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name.data(), name.size());
  require(is_plain_id(name.data()), certificate_file,
          "needs a common name of up to 64 letters, digits, '_', '-' or '.'");
  return name.data();
}

clients::TlsFiles etcd_access(const fs::path& certs) {
  if (certs.empty()) return {};
  return {certs / config::kAuthorityFile, certs / config::kCertificateFile, certs / config::kKeyFile};
}

}  // namespace helix::actors
