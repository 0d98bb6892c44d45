// The load generator of bench/compare.py, the same for every runtime: a closed loop of keep-alive clients on
// loopback, in one thread. It reads a `Plan` as JSON on stdin and prints what it measured.

#include <arpa/inet.h>
#include <sys/epoll.h>

#include <algorithm>
#include <cstring>
#include <iostream>

#include "protocol/base/fields.hpp"
#include "protocol/base/file.hpp"
#include "protocol/base/text.hpp"

using namespace helix;

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kLongestSilenceMs = 120'000;

struct Plan {
  std::uint16_t port = 0;
  std::size_t clients = 1;
  double seconds = 0;  ///< no run starts after this long, or once `runs` have; all that started are finished
  std::size_t runs = 0;
  std::string start;                  ///< an HTTP request, in which `<>` becomes the run's number
  std::optional<std::string> follow;  ///< a second one, in which `<>` becomes the id that the first gave
  std::map<std::string, std::size_t> marks;  ///< how often each text must be in a run's last response

  HELIX_FIELDS(REQUIRED(port, clients, seconds, runs, start), follow, marks)
};

struct Client {
  Descriptor socket{::socket(AF_INET, SOCK_STREAM, 0)};
  std::string response;
  bool following = false;
  Clock::time_point began;
};

std::size_t occurrences(std::string_view text, std::string_view mark) {
  std::size_t count = 0;
  while (const void* found = memmem(text.data(), text.size(), mark.data(), mark.size())) {
    text = {static_cast<const char*>(found) + mark.size(), text.end()};
    ++count;
  }
  return count;
}

bool is_whole(const std::string& response) {
  if (response.ends_with("\r\n0\r\n\r\n")) return true;
  const auto body_at = response.find("\r\n\r\n");
  if (body_at == std::string::npos) return false;
  for (const std::string_view name : {"Content-Length: ", "content-length: "}) {
    if (const auto at = std::string_view(response).substr(0, body_at).find(name); at != std::string::npos) {
      return response.size() == body_at + 4 + std::strtoul(&response[at + name.size()], nullptr, 10);
    }
  }
  return false;
}

class Load {
 public:
  explicit Load(Plan plan) : plan_(std::move(plan)), clients_(plan_.clients) {
    const sockaddr_in address{AF_INET, htons(plan_.port), {htonl(INADDR_LOOPBACK)}};
    for (Client& client : clients_) {
      if (connect(client.socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        fail(ErrorKind::internal, "cannot connect to port {}", plan_.port);
      }
      epoll_event event{EPOLLIN, {&client}};
      epoll_ctl(poller_.get(), EPOLL_CTL_ADD, client.socket.get(), &event);
    }
  }

  Json run() {
    began_ = Clock::now();
    for (Client& client : clients_) start_run(client);
    std::array<epoll_event, 256> ready{};
    while (run_seconds_.size() < started_) {
      const int count = epoll_wait(poller_.get(), ready.data(), ready.size(), kLongestSilenceMs);
      if (count == 0) fail(ErrorKind::internal, "the server has gone silent");
      for (int i = 0; i < count; ++i) receive(*static_cast<Client*>(ready[i].data.ptr));
    }
    const double seconds = seconds_since(began_);
    std::ranges::sort(run_seconds_);
    return json_object("runs", started_, "seconds", seconds, "p50", run_seconds_.at(started_ / 2), "p99",
                       run_seconds_.at(started_ * 99 / 100));
  }

 private:
  static double seconds_since(Clock::time_point time) {
    return std::chrono::duration<double>(Clock::now() - time).count();
  }

  static void ask(Client& client, std::string request, std::string_view name) {
    if (const auto at = request.find("<>"); at != std::string::npos) request.replace(at, 2, name);
    client.response.clear();
    if (send(client.socket.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request)) {
      fail(ErrorKind::internal, "cannot send a request");
    }
  }

  void start_run(Client& client) {
    if (started_ == plan_.runs || seconds_since(began_) > plan_.seconds) return;
    client.following = false;
    client.began = Clock::now();
    ask(client, plan_.start, std::to_string(started_++));
  }

  void receive(Client& client) {
    const auto size = recv(client.socket.get(), buffer_.data(), buffer_.size(), 0);
    // A server may close a connection whose client has no more to do.
    if (size <= 0 && client.began == Clock::time_point{}) {
      epoll_ctl(poller_.get(), EPOLL_CTL_DEL, client.socket.get(), nullptr);
      return;
    }
    if (size <= 0) fail(ErrorKind::internal, "the server closed a connection");
    const std::string& response = client.response.append(buffer_.data(), static_cast<std::size_t>(size));
    if (!is_whole(response)) return;
    if (!response.starts_with("HTTP/1.1 20")) fail(ErrorKind::internal, "refused: {}", clip(response, 1000));
    if (plan_.follow && !std::exchange(client.following, true)) {
      const JsonDoc body = JsonDoc::trusted(std::string_view(response).substr(response.find('{')));
      return ask(client, *plan_.follow, body["result"]["id"].view());
    }
    for (const auto& [mark, wanted] : plan_.marks) {
      if (const auto found = occurrences(response, mark); found != wanted) {
        fail(ErrorKind::internal, "a run has {} of {}, not {}: {}", found, mark, wanted,
             clip_middle(response, 2000));
      }
    }
    run_seconds_.push_back(seconds_since(std::exchange(client.began, {})));
    start_run(client);
  }

  const Plan plan_;
  std::vector<Client> clients_;
  Descriptor poller_{epoll_create1(0)};
  std::array<char, 64 << 10> buffer_{};
  Clock::time_point began_;
  std::size_t started_ = 0;
  std::vector<double> run_seconds_;
};

}  // namespace

int main() {
  const auto measured = try_result([] {
    std::string plan;
    std::getline(std::cin, plan);
    return Load(from_json<Plan>(JsonDoc::parse(plan))).run();
  });
  (measured.ok() ? std::cout << measured.value().text() : std::cerr << measured.error().what()) << '\n';
  return measured.ok() ? 0 : 1;
}
