#include "protocol/base/address.hpp"

#include <charconv>

#include "protocol/base/error.hpp"

namespace helix {

HostPort read_address(const std::string& text) {
  const auto colon = text.rfind(':');
  HostPort address{text.substr(0, colon)};
  const auto port = std::string_view(text).substr(colon + 1);
  const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
  if (colon == std::string::npos || error != std::errc{} || end != port.end() ||
      text.find('/') != std::string::npos) {
    fail(ErrorKind::invalid_params, "\"{}\" is not HOST:PORT, such as 127.0.0.1:7420", text);
  }
  if (address.host.starts_with('[')) address.host = address.host.substr(1, address.host.size() - 2);
  if (address.host == "localhost") address.host = "127.0.0.1";
  return address;
}

}  // namespace helix
