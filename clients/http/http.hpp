#pragma once

/// What an HTTP call sends and brings back. `HttpLoop` makes the calls.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "clients/http/sse.hpp"
#include "protocol/base/json.hpp"
#include "protocol/base/time.hpp"

namespace helix::clients {

using Headers = std::map<std::string, std::string, std::less<>>;

struct HttpRequest {
  std::string method = "GET";
  std::string url;  ///< http or https; the environment's proxy is never used for a loopback host
  Headers headers;  ///< one that could break out of its line fails the call
  std::string body;
  Millis idle_timeout = std::chrono::seconds(60);  ///< the longest the other side may be silent
  std::optional<Millis> timeout;                   ///< for the whole call
  std::size_t max_body_bytes = 16 << 20;           ///< of the answer; in an event stream, of each event
  bool follow_redirects = false;
  /// For a call that must not arrive twice: libcurl silently resends when a reused connection closes.
  bool fresh_connection = false;
  /// Connects, directly, to public addresses only, wherever names and redirects lead.
  bool public_only = false;
  std::vector<std::string> exempt_urls;  ///< `public_only` does not apply to the origins of these
  std::string ca_file;                   ///< trusted in place of the system's authorities
  std::string certificate_file;          ///< with `key_file`, shown to a server that asks who calls
  std::string key_file;
  /// Takes a successful answer's body piece by piece, however long, in place of the response. It may throw.
  std::function<void(std::string_view)> sink;
  /// Whose share of the loop's connections it waits for, if it must wait; by default, its host's.
  std::string holder;
};

/// Why a transfer did not run to its end.
struct TransferFault {
  enum class Kind {
    refused,      ///< by us, for a bad URL or header or a forbidden address; trying again cannot help
    unreachable,  ///< no connection was made
    timed_out,
    too_large,
    broken,
  };
  Kind kind = Kind::broken;
  std::string message;  ///< names the host at most, since a URL can hold a secret
  bool sent = true;     ///< false when the request certainly never left
};

/// What arrived, which after a fault may be nothing or a part.
struct HttpResponse {
  std::optional<TransferFault> fault;
  int status = 0;
  Headers headers;  ///< names in lower case
  std::string body;
  std::string url;  ///< after redirects

  bool ok() const { return !fault && status / 100 == 2; }
  /// True when the request never left, or the server turned it away.
  bool had_no_effect() const { return status / 100 == 4 || status / 100 == 3 || (fault && !fault->sent); }
  /// Empty when absent.
  std::string_view header(std::string_view lower_case_name) const;
  /// The body, parsed; absent if it is not JSON.
  JsonDoc json() const;
  /// The fault, or the status and the start of the body, on one line.
  std::string problem() const;
  /// How long the server asks us to wait, from `retry-after-ms` or `retry-after`.
  std::optional<Millis> retry_after(Time time) const;
};

/// Takes the next event of a stream. Returning false ends the call, without a fault; throwing ends it with
/// one.
using OnEvent = std::function<bool(const SseEvent&)>;

bool is_header_name(std::string_view text);

/// The `Authorization` header for a token; none for an empty one.
Headers bearer(std::string_view token);

/// A POST of JSON.
HttpRequest json_post(std::string url, std::string body, Headers headers = {});

}  // namespace helix::clients
