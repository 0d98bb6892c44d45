#include "actors/mesh/certificate.hpp"

#include <openssl/ssl.h>
#include <algorithm>

#include "protocol/base/ids.hpp"

namespace helix::actors {
namespace {

/// All that an executor may ask for. A topic that is not listed is for replicas.
constexpr auto kExecutorTopics = names(
    // The cluster's public key, and the list of its nodes.
    "identity", "status",
    // Its clients' requests, each of which carries its own token.
    "http.request", "http.read", "http.close",
    // Commits, while a replica has it fetch them for a job.
    "mission.pack", "mission.settings", "mission.lfs", "mission.piece");

}  // namespace

Certified certified_by(const X509& certificate) {
  const auto part = [&](int kind) {
    std::array<char, 256> text{};
    X509_NAME_get_text_by_NID(X509_get_subject_name(&certificate), kind, text.data(), text.size());
    return std::string(text.data());
  };
  Certified certified{part(NID_commonName)};
  for (const NodeRole role : {NodeRole::replica, NodeRole::executor}) {
    if (name_of(role) == part(NID_organizationalUnitName)) certified.role = role;
  }
  return certified;
}

TlsContext node_context(const config::ClusterConfig& cluster) {
  const fs::path certs = cluster.certs;
  const fs::path certificate_file = certs / config::kCertificateFile;
  const auto require = [](bool holds, const fs::path& file, std::string_view complaint) {
    if (holds) return;
    fail(ErrorKind::invalid_params, "{} {}; `helix cluster certs DIR NAME...` makes a folder for each node",
         file.string(), fs::exists(file) ? complaint : "is missing");
  };
  TlsContext tls(SSL_CTX_new(TLS_method()), SSL_CTX_free);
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

  const auto [name, role] = certified_by(*certificate);
  require(is_plain_id(name), certificate_file,
          "needs a common name of up to 64 letters, digits, '_', '-' or '.'");
  if (role != cluster.role) {
    fail(ErrorKind::invalid_params,
         "{0} {1}, and this node's role is {2}. Where the authority's key is, remove the folder DIR/{3}, and "
         "run `helix cluster certs DIR {3}{4}`",
         certificate_file.string(), role ? fmt::format("has the role {}", name_of(*role)) : "names no role",
         name_of(cluster.role), name, cluster.role == NodeRole::executor ? " --executor" : "");
  }
  SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_3_VERSION);
  SSL_CTX_set_num_tickets(tls.get(), 0);
  return tls;
}

std::string certified_name(const config::ClusterConfig& cluster) {
  return certified_by(*SSL_CTX_get0_certificate(node_context(cluster).get())).name;
}

clients::TlsFiles etcd_access(const fs::path& certs) {
  if (certs.empty()) return {};
  return {certs / config::kAuthorityFile, certs / config::kCertificateFile, certs / config::kKeyFile};
}

std::optional<std::string> false_claim(const Certified& certified, const Hello& hello) {
  const auto refused = [&](std::string_view why) {
    return fmt::format("{} is refused: {}", certified.name, why);
  };
  if (!certified.role) return refused("its certificate names no role; `helix cluster certs` makes a new one");
  if (hello.name != certified.name) return refused("it gives another name than its certificate's");
  const bool poses_as_replica =
      hello.term != 0 || hello.has_journal || !hello.journal.empty() || hello.position != 0;
  if (hello.role != certified.role || (hello.role == NodeRole::executor && poses_as_replica))
    return refused(
        fmt::format("its certificate has the role {}, and it claims another", name_of(*certified.role)));
  return std::nullopt;
}

bool may_call(NodeRole caller, std::string_view topic) {
  return caller == NodeRole::replica || std::ranges::count(kExecutorTopics, topic) > 0;
}

bool is_trusted(const Mesh& mesh, const std::string& node) {
  return node == mesh.self().name || std::ranges::any_of(mesh.peers(), [&](const Peer& peer) {
           return peer.name == node && peer.role == NodeRole::replica;
         });
}

}  // namespace helix::actors
