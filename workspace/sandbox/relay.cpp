#include "workspace/sandbox/bubblewrap.hpp"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <list>

#include "protocol/base/descriptors.hpp"
#include "protocol/base/fair_share.hpp"

namespace helix::workspace {
namespace {

constexpr int kRelayRetryMillis = 20;
constexpr std::size_t kVisitorStackBytes = 64 << 10;

struct Visit {
  int users = -1;
  int network = -1;
  sockaddr_in address{};
  int listener = -1;
  int error = 0;
};

/// A thread cannot enter a user namespace, so a short-lived process does. It shares this one's memory and
/// descriptors, and the socket that it makes stays in the sandbox's network.
int listen_inside(void* argument) {
  Visit& visit = *static_cast<Visit*>(argument);
  const bool listening =
      ::setns(visit.users, CLONE_NEWUSER) == 0 && ::setns(visit.network, CLONE_NEWNET) == 0 &&
      (visit.listener = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) >= 0 &&
      ::bind(visit.listener, reinterpret_cast<const sockaddr*>(&visit.address), sizeof visit.address) == 0 &&
      ::listen(visit.listener, SOMAXCONN) == 0;
  visit.error = listening ? 0 : errno;
  return 0;
}

Descriptor listen_in_sandbox(pid_t pid, std::uint16_t port) {
  const Descriptor network = Descriptor::open(fmt::format("/proc/{}/ns/net", pid), O_RDONLY);
  const Descriptor users(::ioctl(network.get(), NS_GET_USERNS));
  Visit visit{users.get(), network.get(), {.sin_family = AF_INET, .sin_port = htons(port)}};
  std::vector<char> stack(kVisitorStackBytes);
  const pid_t visitor = ::clone(listen_inside, stack.data() + stack.size(),
                                CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &visit);
  if (visitor < 0) visit.error = errno;
  if (visitor > 0) TEMP_FAILURE_RETRY(::waitpid(visitor, nullptr, 0));
  Descriptor listener(visit.listener);
  if (visit.error != 0) {
    fail(ErrorKind::internal, "cannot offer port {} in the sandbox: {}", port,
         std::generic_category().message(visit.error));
  }
  return listener;
}

/// Invalid if the service cannot be reached.
Descriptor connect_to(const Service& service, const std::stop_token& stop) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(service.host.c_str(), std::to_string(service.port).c_str(), &hints, &found) != 0)
    return Descriptor();
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    Descriptor socket(::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (::connect(socket.get(), each->ai_addr, each->ai_addrlen) != 0 && errno != EINPROGRESS) continue;
    int error = 0;
    socklen_t size = sizeof error;
    if (!wait_until_ready(socket.get(), POLLOUT, stop)) break;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 && error == 0) return socket;
  }
  return Descriptor();
}

void pump(int from, int to, const std::stop_token& stop) {
  const int on = 1;
  ::setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  for (std::string bytes; !(bytes = read_some(from, stop)).empty();) {
    if (!send_all(to, bytes, stop)) break;
  }
  ::shutdown(to, SHUT_WR);
}

void carry(Descriptor inside, const Service& service, const std::stop_token& stop) {
  const Descriptor outside = connect_to(service, stop);
  if (outside.get() < 0) return;
  const std::jthread answers([&] { pump(outside.get(), inside.get(), stop); });
  pump(inside.get(), outside.get(), stop);
}

struct Connection {
  std::atomic<bool> ended = false;
  std::jthread thread;
};

void relay(const Descriptor& listener, const Service& service, const std::string& sandbox,
           const std::stop_token& stop) {
  static const Quota kRelayed(descriptor_budget().relayed_connections);
  std::list<Connection> connections;
  while (wait_until_ready(listener.get(), POLLIN, stop)) {
    connections.remove_if([](const Connection& each) { return each.ended.load(); });
    auto claim = kRelayed.claim(sandbox);
    Descriptor inside(claim ? ::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1);
    if (inside.get() < 0) {
      // The client waits in the kernel's queue until another connection has ended.
      ::poll(nullptr, 0, kRelayRetryMillis);
      continue;
    }
    Connection& connection = connections.emplace_back();
    // Where the machine has no thread to give, the connection is closed.
    const auto started = try_result([&] {
      connection.thread = std::jthread([&, claim = std::move(claim), inside = std::move(inside)]() mutable {
        try_result([&] { carry(std::move(inside), service, stop); });
        connection.ended = true;
      });
    });
    if (!started.ok()) connections.pop_back();
  }
}

}  // namespace

std::jthread relay_service(pid_t pid, const Service& service) {
  return std::jthread(
      [listener = listen_in_sandbox(pid, service.port), service, pid](const std::stop_token& stop) {
        relay(listener, service, std::to_string(pid), stop);
      });
}

}  // namespace helix::workspace
