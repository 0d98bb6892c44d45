#pragma once

#include <cstdint>
#include <string>

namespace helix {

struct HostPort {
  std::string host;  ///< without the brackets of an IPv6 address
  std::uint16_t port = 0;
};

/// Reads `HOST:PORT`, and throws `invalid_params` for anything else.
HostPort read_address(const std::string& text);

}  // namespace helix
