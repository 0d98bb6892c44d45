#pragma once

/// One HTTP request and its answer, as the routes see them. RESTinio stays behind this.

#include <map>
#include <memory>
#include <string>

#include "protocol/base/async.hpp"
#include "protocol/base/json.hpp"
#include "protocol/base/time.hpp"

namespace helix::server {

inline constexpr std::size_t kMaxBodyBytes = 16 << 20;

using Headers = std::vector<std::pair<std::string, std::string>>;
using Form = std::map<std::string, std::string>;

/// A body that is sent in pieces. Call it from one thread at a time.
class BodyStream {
 public:
  virtual ~BodyStream() = default;
  /// `written` is called on the server's thread once the bytes have left, or the client has gone.
  virtual void write(std::string bytes, Done<> written) = 0;
  virtual void finish(std::string last_bytes) = 0;
  /// Ends the body early, and closes the connection. A client sees that a body with a length is short.
  virtual void abort() = 0;
};

/// The one thread on which routes run.
class ServerThread {
 public:
  virtual ~ServerThread() = default;
  virtual void post(std::function<void()> work) = 0;
  /// The same, later. The `Cancel` is for the server's thread too.
  virtual Cancel after(Millis delay, std::function<void()> work) = 0;
};

/// It may be answered, once, from any thread.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual std::string_view method() const = 0;
  /// Still percent-encoded.
  virtual std::string_view path() const = 0;
  virtual std::string_view query() const = 0;
  /// Empty when absent.
  virtual std::string_view header(std::string_view name) const = 0;
  virtual Headers headers() const = 0;
  virtual std::string_view body() const = 0;
  /// The size of the body that the client sent or announced. Beyond `kMaxBodyBytes`, `body` is cut short.
  virtual std::size_t body_size() const = 0;
  virtual bool is_tls() const = 0;
  /// The node that took the request, if it forwarded it here.
  virtual std::string_view via() const { return {}; }

  virtual void respond(int status, const Headers& headers, std::string body) = 0;
  /// Begins a 200 whose body follows; without a length it is chunked.
  virtual std::shared_ptr<BodyStream> stream(const Headers& headers, std::optional<std::size_t> length) = 0;

  /// `heard` is called on the server's thread if the client of a stream is seen to have gone. If it is not, a
  /// later write fails.
  virtual void on_hang_up(std::function<void()> /*heard*/) {}

  /// Keeps something, such as a claim on a quota, until the answer has left or the client has gone. It is for
  /// the server's thread, before the answer ends.
  void keep(std::shared_ptr<void> thing) { kept_->push_back(std::move(thing)); }

  virtual ServerThread& thread() = 0;
  void post(std::function<void()> work) { thread().post(std::move(work)); }
  Cancel after(Millis delay, std::function<void()> work) { return thread().after(delay, std::move(work)); }

  void respond_json(int status, Json body, Headers headers = {}) {
    headers.emplace_back("Content-Type", "application/json");
    respond(status, headers, std::move(body).take_text());
  }

 protected:
  /// For whatever sends the answer to hold until it has.
  std::shared_ptr<void> kept() const { return kept_; }

 private:
  std::shared_ptr<std::vector<std::shared_ptr<void>>> kept_ =
      std::make_shared<std::vector<std::shared_ptr<void>>>();
};

using ExchangePtr = std::shared_ptr<Exchange>;

/// These throw `invalid_params` for a bad percent escape.
Form parse_form(std::string_view text);
std::string percent_decode(std::string_view text);
std::string percent_encode(std::string_view text);

}  // namespace helix::server
