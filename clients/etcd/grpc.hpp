#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "clients/etcd/socket.hpp"

namespace helix::clients {

/// gRPC calls of one request and one answer, to one server and never through a proxy. Any thread may call,
/// and each call under way has a connection to itself.
///
/// This stands in for grpc++, which every node would pay for, with or without a cluster. Merely loading
/// Debian 12's build of it raises a single node's idle memory by 11% (38 to 43 MiB), its start by 15%, and
/// the shared libraries that a portable binary must carry from 60 to 107.
class GrpcChannel {
 public:
  GrpcChannel(std::string url, TlsFiles tls);
  ~GrpcChannel();

  const std::string& url() const { return url_; }

  /// Blocks, and throws what went wrong. The request may arrive twice. `flag` names a header whose value
  /// is `true`, if there is to be one.
  std::string call(std::string_view method, std::string_view request, Millis timeout,
                   std::string_view flag = {});

 private:
  class Connection;

  const std::string url_;
  const TlsFiles tls_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace helix::clients
