#include "clients/http/address.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <memory>

#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

/// An IPv6 address; an IPv4 one is held as `::ffff:a.b.c.d`.
using IpAddress = std::array<unsigned char, 16>;
constexpr int kIpv4PrefixBits = 96;

std::optional<IpAddress> parse_address(const std::string& text) {
  IpAddress address{};
  const std::string ipv6 = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  if (inet_pton(AF_INET6, ipv6.c_str(), address.data()) != 1) return std::nullopt;
  return address;
}

bool lies_in(const IpAddress& address, std::initializer_list<std::string_view> ranges) {
  return std::ranges::any_of(ranges, [&](std::string_view range) {
    const auto parts = split(range, '/');
    const IpAddress base = *parse_address(std::string(parts[0]));
    const bool is_ipv4 = range.find(':') == std::string_view::npos;
    const int bits = std::stoi(std::string(parts[1])) + (is_ipv4 ? kIpv4PrefixBits : 0);
    for (int bit = 0; bit < bits; ++bit) {
      if ((address[bit / 8] ^ base[bit / 8]) & (0x80 >> (bit % 8))) return false;
    }
    return true;
  });
}

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
  const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
  return text == nullptr ? "" : to_lower(text);
}

}  // namespace

bool Origin::is_loopback() const {
  const auto address = parse_address(host);
  if (!address) return host == "localhost" || host.ends_with(".localhost");
  return lies_in(*address, {"127.0.0.0/8", "0.0.0.0/32", "::/127"});
}

bool Origin::is_local() const {
  if (parse_address(host)) return !is_public_address(host);
  return is_loopback() || host.find('.') == std::string::npos || host.ends_with(".local") ||
         host.ends_with(".internal");
}

std::optional<Origin> origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (url.find('\0') != std::string::npos) return std::nullopt;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return std::nullopt;
  std::string host = url_part(parsed.get(), CURLUPART_HOST);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  return Origin{url_part(parsed.get(), CURLUPART_SCHEME), host, url_part(parsed.get(), CURLUPART_PORT)};
}

std::string url_escape(std::string_view text) {
  if (text.empty()) return "";
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

bool is_public_address(const std::string& address) {
  auto bytes = parse_address(address);
  if (!bytes) return false;
  if (lies_in(*bytes, {"64:ff9b::/96"})) {
    // NAT64 leads to the IPv4 address in the last four bytes.
    std::copy_n(parse_address("0.0.0.0")->begin(), kIpv4PrefixBits / 8, bytes->begin());
  }
  // The last IPv4 entry looks public, but is each Azure machine's own host.
  return lies_in(*bytes, {"0.0.0.0/0", "2000::/3"}) &&
         !lies_in(*bytes,
                  {"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16",
                   "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16",
                   "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3", "168.63.129.16/32",
                   "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"});
}

}  // namespace helix::clients
