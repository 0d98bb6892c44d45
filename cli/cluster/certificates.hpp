#pragma once

/// The certificates by which a cluster's nodes know each other.

#include <vector>

#include "protocol/base/file.hpp"
#include "protocol/base/time.hpp"
#include "protocol/cluster.hpp"

namespace helix::cli {

/// Kept beside the nodes' folders, and in none of them.
inline constexpr std::string_view kAuthorityKeyFile = "ca.key";

/// Makes a private folder in `folder` for each name, under the authority that is there, or else a new one.
/// Each certificate has the role. Nothing is made if a name is unfit or taken.
void issue_certificates(const fs::path& folder, const std::vector<std::string>& names, NodeRole role);

/// When the certificate in a node's folder runs out.
Time certificate_expiry(const fs::path& folder);

/// Opens a TLS connection as the node of `folder`, and gives the name of the node that answers. Throws if
/// none does within a few seconds, or it has another authority.
std::string greet_peer(const fs::path& folder, const std::string& address);

}  // namespace helix::cli
