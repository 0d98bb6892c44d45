#pragma once

#include <memory>
#include <span>
#include <string>

#include "protocol/base/file.hpp"
#include "protocol/base/time.hpp"

struct bio_st;

namespace helix::clients {

/// PEM files; all empty for the system's authorities and no client certificate.
struct TlsFiles {
  std::string authority;
  std::string certificate;
  std::string key;
};

/// A connected socket that blocks, and is closed on exec. Throws what went wrong.
Descriptor connect_within(Millis timeout, const std::string& host, int port);

/// A connection to the server of an `http://` or `https://` URL, on which to speak HTTP/2. Each call blocks,
/// and throws if it fails or the server is silent for longer than the timeout.
class Http2Socket {
 public:
  Http2Socket(const std::string& url, const TlsFiles& tls, Millis timeout);

  void set_timeout(Millis timeout);
  void write(std::string_view bytes);
  /// What has come, which is never nothing.
  std::string_view read(std::span<char> buffer);

 private:
  [[noreturn]] void give_up() const;

  Descriptor socket_;
  Millis timeout_{};
  std::unique_ptr<bio_st, void (*)(bio_st*)> stream_;
};

/// The name of the error that `Http2Socket` throws when the server is silent.
inline constexpr std::string_view kNoAnswer = "no_answer";

}  // namespace helix::clients
