#pragma once

/// An HTTP exchange as it travels between the node that took it and the leader. A long answer is fetched
/// piece by piece, so a slow client costs each of them one piece of memory.

#include "protocol/base/fields.hpp"
#include "protocol/server/exchange.hpp"

namespace helix::server {

/// Takes a `ForwardedRequest`, and gives a `ForwardedAnswer`.
inline constexpr std::string_view kRequestTopic = "http.request";
/// Takes a stream's number, and gives the next bytes and then a `Flow`.
inline constexpr std::string_view kReadTopic = "http.read";
/// Takes the number of a stream whose client has gone.
inline constexpr std::string_view kCloseTopic = "http.close";

enum class Flow : char { more = 'm', finished = 'f', aborted = 'a' };

struct ForwardedRequest {
  std::string method;
  std::string path;
  std::string query;
  std::map<std::string, std::string> headers;  ///< names in lower case
  bool tls = false;

  HELIX_FIELDS(method, path, query, headers, tls)
};

struct ForwardedAnswer {
  int status = 0;  ///< 0 if the node does not lead, and has done nothing
  std::map<std::string, std::string> headers;
  std::string stream;  ///< its number, if the body follows in pieces
  std::optional<std::size_t> length;

  HELIX_FIELDS(status, headers, stream, length)
};

/// A record on one line, and then a body.
std::string framed(const Record auto& head, std::string_view body) {
  return fmt::format("{}\n{}", to_json(head).text(), body);
}

/// Takes the record off the front, and leaves the body.
template <Record Head>
Head unframe(std::string& bytes) {
  const std::size_t end = bytes.find('\n');
  auto head = from_json<Head>(JsonDoc::parse(std::string_view(bytes).substr(0, end)));
  bytes.erase(0, end + 1);
  return head;
}

}  // namespace helix::server
