#pragma once

#include <openssl/types.h>

#include "actors/mesh/links.hpp"
#include "clients/etcd/grpc.hpp"
#include "config/cluster_settings.hpp"
#include "protocol/base/file.hpp"

namespace helix::actors {

/// What the authority says of a node: the common name and the organisational unit of its certificate.
struct Certified {
  std::string name;
  std::optional<NodeRole> role;  ///< certificates of Helix 0.2.0 have none
};

Certified certified_by(const X509& certificate);

/// Shows a node's certificate, and demands one from the same authority.
using TlsContext = std::shared_ptr<SSL_CTX>;

/// Throws `invalid_params` unless `certs` holds a certificate that is valid now and has the node's role, its
/// key, and the authority that signed it.
TlsContext node_context(const config::ClusterConfig& cluster);
/// The name in that certificate. It throws likewise.
std::string certified_name(const config::ClusterConfig& cluster);

/// The files in `etcd_certs`, which may be empty.
clients::TlsFiles etcd_access(const fs::path& certs);

// What a certificate's role entitles a node to. Replicas trust each other with everything.

/// What a node says of itself that its certificate does not bear out, if anything.
std::optional<std::string> false_claim(const Certified& certified, const Hello& hello);

bool may_call(NodeRole caller, std::string_view topic);

/// Whether `node` is this one, or a linked replica. An executor is trusted only with what is lent to it.
bool is_trusted(const Mesh& mesh, const std::string& node);

}  // namespace helix::actors
