#include "protocol/server/restinio_listener.hpp"

// It must follow the rest of RESTinio.
#include <restinio/tls.hpp>

namespace helix::server {

std::unique_ptr<Listener> bind_tls(const HostPort& address, const Endpoint& endpoint,
                                   Listener::Handler handler) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  std::error_code error;
  context.use_certificate_chain_file(endpoint.tls_certificate, error);
  if (error)
    fail(ErrorKind::invalid_params, "cannot use the certificate {}: {}", endpoint.tls_certificate,
         error.message());
  context.use_private_key_file(endpoint.tls_key, asio::ssl::context::pem, error);
  if (error) fail(ErrorKind::invalid_params, "cannot use the key {}: {}", endpoint.tls_key, error.message());

  using Tls = RestinioListener<
      restinio::single_thread_tls_traits_t<restinio::asio_timer_manager_t, restinio::null_logger_t>>;
  return std::make_unique<Tls>(address, endpoint, std::move(handler),
                               [shared = std::make_shared<asio::ssl::context>(std::move(context))](
                                   asio::io_context& io) { return restinio::tls_socket_t(io, shared); });
}

}  // namespace helix::server
