#pragma once

#include "clients/http/http.hpp"
#include "protocol/base/file.hpp"

namespace helix::actors {

/// The name in a node's certificate. Throws `invalid_params` unless the folder holds a certificate that is
/// valid now, its key, and the authority that signed it.
std::string certified_name(const fs::path& certs);

/// What each request to etcd starts from, given `etcd_certs`, which may be empty.
clients::HttpRequest etcd_access(const fs::path& certs);

}  // namespace helix::actors
