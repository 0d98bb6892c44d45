#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "protocol/base/error.hpp"
#include "protocol/base/file.hpp"

namespace helix {

/// The server's end of a connection.
struct Peer {
  int socket;

  void write(std::string_view bytes) const { send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  /// Up to and including `mark`; what there was if the client hangs up first.
  std::string read_until(std::string_view mark) const {
    std::string text;
    for (char c = 0; !text.ends_with(mark) && recv(socket, &c, 1, 0) == 1;) text += c;
    return text;
  }

  /// An HTTP request with its body; empty if the client has hung up.
  std::string read_request() const {
    const std::string head = read_until("\r\n\r\n");
    const auto length = head.find("Content-Length: ");
    std::string body(length == std::string::npos ? 0 : std::stoul(head.substr(length + 16)), '\0');
    if (!body.empty()) recv(socket, body.data(), body.size(), MSG_WAITALL);
    return head + body;
  }

  void answer(std::string_view body, int status = 200, std::string_view headers = "") const {
    write(fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n{}\r\n{}", status, body.size(), headers, body));
  }

  void open_stream() const { write("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"); }
  void wait_for_hang_up() const { read_until("never sent"); }
};

/// A loopback server that gives each connection to `serve` on a thread of its own, then closes it.
class StubServer {
 public:
  explicit StubServer(std::function<void(Peer)> serve) : serve_(std::move(serve)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    invariant(bind(listener_.get(), generic, size) == 0 && listen(listener_.get(), SOMAXCONN) == 0,
              "listens");
    getsockname(listener_.get(), generic, &size);
    port_ = ntohs(address.sin_port);
    acceptor_ = std::thread([this] { accept_all(); });
  }

  ~StubServer() {
    shutdown(listener_.get(), SHUT_RDWR);
    acceptor_.join();
    for (const Descriptor& socket : sockets_) shutdown(socket.get(), SHUT_RDWR);
    for (std::thread& thread : threads_) thread.join();
  }

  std::string url(std::string_view scheme = "http", std::string_view host = "127.0.0.1") const {
    return fmt::format("{}://{}:{}", scheme, host, port_);
  }
  int connections() const { return connections_; }

 private:
  void accept_all() {
    for (int socket = 0; (socket = accept(listener_.get(), nullptr, nullptr)) >= 0;) {
      ++connections_;
      sockets_.emplace_back(socket);
      threads_.emplace_back([this, socket] {
        serve_({socket});
        shutdown(socket, SHUT_RDWR);
      });
    }
  }

  std::function<void(Peer)> serve_;
  Descriptor listener_{socket(AF_INET, SOCK_STREAM, 0)};
  int port_ = 0;
  std::atomic<int> connections_ = 0;
  std::vector<Descriptor> sockets_;
  std::vector<std::thread> threads_;
  std::thread acceptor_;
};

/// Starts work with a callback, and waits for what the callback is given.
template <class T>
T awaited(auto&& start) {
  const auto promise = std::make_shared<std::promise<T>>();
  start([promise](T value) { promise->set_value(std::move(value)); });
  return promise->get_future().get();
}

}  // namespace helix
