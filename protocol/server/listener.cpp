#include "protocol/base/fields.hpp"
#include "protocol/base/text.hpp"
#include "protocol/server/restinio_listener.hpp"

namespace helix::server {
namespace {

HostPort listening_address(const std::string& text) {
  HostPort address = read_address(text);
  std::error_code unreadable;
  asio::ip::make_address(address.host, unreadable);
  if (unreadable)
    fail(ErrorKind::invalid_params,
         "cannot listen on \"{}\": give an IP address, such as 127.0.0.1 or 0.0.0.0", address.host);
  return address;
}

}  // namespace

std::unique_ptr<Listener> Listener::bind(const Endpoint& endpoint, Handler handler) {
  const HostPort address = listening_address(endpoint.listen);
  if (!endpoint.tls_certificate.empty()) return bind_tls(address, endpoint, std::move(handler));
  return std::make_unique<RestinioListener<restinio::default_single_thread_traits_t>>(
      address, endpoint, std::move(handler), [](asio::io_context& io) { return asio::ip::tcp::socket(io); });
}

void refuse_body(Exchange& exchange) {
  const std::string message =
      fmt::format("the server holds {} MiB of other requests, so this one was not read; send it again",
                  Connections::kMaxBodiesBytes >> 20);
  exchange.respond_json(429, json_object("error", "rate_limited", "message", message),
                        {{"Retry-After", "1"}});
}

std::string percent_decode(std::string_view text) {
  auto decoded =
      restinio::utils::try_unescape_percent_encoding<restinio::utils::relaxed_unescape_traits>(text);
  if (!decoded) fail(ErrorKind::invalid_params, "\"{}\" is not properly percent-encoded", one_line(text, 80));
  return std::move(*decoded);
}

std::string percent_encode(std::string_view text) { return restinio::utils::escape_percent_encoding(text); }

Form parse_form(std::string_view text) {
  Form form;
  for (const std::string_view pair : split(text, '&')) {
    const auto equals = pair.find('=');
    if (equals != std::string_view::npos)
      form[percent_decode(pair.substr(0, equals))] = percent_decode(pair.substr(equals + 1));
  }
  return form;
}

}  // namespace helix::server
