#pragma once

#include "clients/etcd/grpc.hpp"
#include "protocol/base/file.hpp"

namespace helix::actors {

/// The name in a node's certificate. Throws `invalid_params` unless the folder holds a certificate that is
/// valid now, its key, and the authority that signed it.
std::string certified_name(const fs::path& certs);

/// The files in `etcd_certs`, which may be empty.
clients::TlsFiles etcd_access(const fs::path& certs);

}  // namespace helix::actors
