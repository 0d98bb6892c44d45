#pragma once

#include "protocol/base/file.hpp"
#include "protocol/server/exchange.hpp"

namespace helix::server {

struct Endpoint {
  std::string listen;           ///< `HOST:PORT`; port 0 picks one
  std::string tls_certificate;  ///< with `tls_key`, PEM files; empty for plain HTTP
  std::string tls_key;
  int socket = -1;  ///< one that already listens there, to be used in place of a new one
};

/// A bound socket, served by one thread of its own.
class Listener {
 public:
  using Handler = std::function<void(ExchangePtr)>;

  /// Binds, and throws if it cannot. Connections wait until `serve`.
  static std::unique_ptr<Listener> bind(const Endpoint& endpoint, Handler handler);

  /// Sends what has been written, for a moment, and stops.
  virtual ~Listener() = default;

  virtual const std::string& url() const = 0;
  virtual std::shared_ptr<ServerThread> thread() const = 0;
  /// A copy of the socket, at which connections wait once the listener has gone.
  virtual Descriptor socket() const = 0;
  virtual void serve() = 0;
};

}  // namespace helix::server
