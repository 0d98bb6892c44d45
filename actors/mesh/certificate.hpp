#pragma once

#include <openssl/types.h>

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

}  // namespace helix::actors
