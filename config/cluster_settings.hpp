#pragma once

#include "protocol/cluster.hpp"

namespace helix::config {

/// The files in a node's `certs` folder.
inline constexpr std::string_view kAuthorityFile = "ca.pem";
inline constexpr std::string_view kCertificateFile = "node.pem";
inline constexpr std::string_view kKeyFile = "node.key";

/// `[cluster]`, which is read once, when the server starts.
struct ClusterConfig {
  NodeRole role = NodeRole::replica;
  std::string listen;
  std::vector<std::string> peers;
  std::string certs;
  std::optional<int> slots;  ///< one for each core, if absent
  std::vector<std::string> etcd;
  std::string etcd_certs;  ///< a folder like `certs`, for an etcd that serves TLS
  std::string etcd_prefix = "/helix/";

  HELIX_FIELDS(role, REQUIRED(listen), peers, REQUIRED(certs), slots, etcd, etcd_certs, etcd_prefix)
  void validate() const;
};

}  // namespace helix::config
