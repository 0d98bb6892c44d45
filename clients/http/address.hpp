#pragma once

/// URLs and IP addresses. Nothing here touches the network.

#include <optional>
#include <string>
#include <string_view>

namespace helix::clients {

/// Where a URL leads.
struct Origin {
  std::string scheme;
  std::string host;  ///< in lower case; an IPv6 address has no brackets
  std::string port;  ///< the scheme's own, if the URL gave none

  bool operator==(const Origin&) const = default;
  bool is_loopback() const;
  /// This machine or a private network, as far as the host's spelling tells.
  bool is_local() const;
};

/// Absent for text that is not an absolute URL.
std::optional<Origin> origin_of(const std::string& url);

/// Percent-encodes text for one segment of a path or one value of a query.
std::string url_escape(std::string_view text);

/// True for an IPv4 or IPv6 address of the internet at large: not loopback, private, link-local, multicast
/// or reserved, nor one of those wrapped in IPv6. False for anything that is not an address.
bool is_public_address(const std::string& address);

}  // namespace helix::clients
