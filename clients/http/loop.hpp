#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "clients/http/http.hpp"
#include "protocol/base/async.hpp"
#include "protocol/base/descriptors.hpp"

namespace helix::clients {

class Transfer;

/// One thread that carries every network call and timer.
///
/// Its methods may be called from any thread. Callbacks run on the loop's thread, one at a time and never
/// inside the method that was given them; they must not block, and only an `OnEvent` may throw. Destroying
/// the loop drops unfinished work without calling back. A `Cancel` may outlive the loop.
class HttpLoop {
 public:
  /// Beyond so many calls at once, the rest wait their turn, and their timeouts with them.
  explicit HttpLoop(std::size_t max_calls = descriptor_budget().outgoing_calls);
  HttpLoop(const HttpLoop&) = delete;
  HttpLoop& operator=(const HttpLoop&) = delete;
  ~HttpLoop();

  /// Makes a call. With `on_event`, a successful `text/event-stream` answer goes to it as it arrives; any
  /// other answer is collected in the response's body.
  Cancel send(HttpRequest request, std::function<void(HttpResponse)> done, OnEvent on_event = {});

  /// `send`, waiting for the end. Not for the loop's own thread, nor an actor's.
  HttpResponse fetch(HttpRequest request, OnEvent on_event = {});

  Cancel after(Millis delay, std::function<void()> work);
  void post(std::function<void()> work);

  /// Runs a transfer on a thread of its own, and completes it on the loop's. It is for SMTP, in which
  /// libcurl blocks until the server has answered the message.
  Cancel start_apart(std::shared_ptr<Transfer> transfer);

 private:
  class Engine;

  std::shared_ptr<Engine> engine_;
  std::thread thread_;
};

}  // namespace helix::clients
