/// The leader's side: a forwarded request becomes an `Exchange` like any other.

#include <atomic>
#include <mutex>

#include "protocol/base/text.hpp"
#include "protocol/server/forwarding/forwarding.hpp"
#include "protocol/server/forwarding/wire.hpp"

namespace helix::server {
namespace {

/// A body that waits to be fetched. Any thread may call.
class FetchedBody final : public BodyStream {
 public:
  FetchedBody(std::shared_ptr<ServerThread> thread, std::shared_ptr<void> kept)
      : thread_(std::move(thread)), kept_(std::move(kept)) {}

  void write(std::string bytes, Done<> written) override {
    change([&] {
      bytes_ += bytes;
      writers_.push_back(std::move(written));
    });
  }
  void finish(std::string last_bytes) override {
    change([&] {
      bytes_ += last_bytes;
      flow_ = Flow::finished;
    });
  }
  void abort() override {
    change([this] { flow_ = Flow::aborted; });
  }
  void read(Done<std::string> reader) {
    change([&] { reader_ = std::move(reader); });
  }
  /// Nothing more will be fetched.
  void close() {
    change([this] { closed_ = true; });
  }

 private:
  void change(const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    work();
    if (closed_) return release_writers(Error(ErrorKind::internal, "the client has gone"));
    if (!reader_ || (bytes_.empty() && writers_.empty() && flow_ == Flow::more)) return;
    const std::string_view piece = std::string_view(bytes_).substr(fetched_, kMeshPieceBytes);
    fetched_ += piece.size();
    const bool drained = fetched_ == bytes_.size();
    std::string answer = fmt::format("{}{}", piece, static_cast<char>(drained ? flow_ : Flow::more));
    if (drained) {
      bytes_.clear();
      fetched_ = 0;
      release_writers(Unit{});
    }
    const auto reader = std::exchange(reader_, {});
    lock.unlock();
    reader(std::move(answer));
  }

  void release_writers(const Result<>& outcome) {
    for (Done<>& written : std::exchange(writers_, {}))
      thread_->post([written = std::move(written), outcome] { written(outcome); });
  }

  const std::shared_ptr<ServerThread> thread_;
  const std::shared_ptr<void> kept_;
  std::mutex mutex_;
  std::string bytes_;
  std::size_t fetched_ = 0;
  Flow flow_ = Flow::more;
  std::vector<Done<>> writers_;
  Done<std::string> reader_;
  bool closed_ = false;
};

/// The bodies that one node is fetching over one link. Any thread may call.
class FetchedBodies {
 public:
  std::string add(const std::shared_ptr<FetchedBody>& body) {
    static std::atomic<std::uint64_t> count = 0;
    std::string number = std::to_string(++count);
    const std::lock_guard lock(mutex_);
    link_lost_ ? body->close() : void(bodies_[number] = body);
    return number;
  }

  std::shared_ptr<FetchedBody> find(const std::string& number) {
    const std::lock_guard lock(mutex_);
    const auto body = bodies_.find(number);
    if (body == bodies_.end()) fail(ErrorKind::not_found, "the stream has ended");
    return body->second;
  }

  void close(const std::string& number) {
    const std::lock_guard lock(mutex_);
    if (const auto body = bodies_.extract(number)) body.mapped()->close();
  }

  void lose_link() {
    const std::lock_guard lock(mutex_);
    link_lost_ = true;
    for (const auto& [number, body] : std::exchange(bodies_, {})) body->close();
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<FetchedBody>> bodies_;
  bool link_lost_ = false;
};

class ForwardedExchange final : public Exchange {
 public:
  ForwardedExchange(std::string via, std::string bytes, Done<std::string> reply,
                    std::shared_ptr<FetchedBodies> bodies, std::shared_ptr<ServerThread> thread)
      : via_(std::move(via)),
        request_(unframe<ForwardedRequest>(bytes)),
        body_(std::move(bytes)),
        reply_(std::move(reply)),
        bodies_(std::move(bodies)),
        thread_(std::move(thread)) {}

  std::string_view method() const override { return request_.method; }
  std::string_view path() const override { return request_.path; }
  std::string_view query() const override { return request_.query; }
  std::string_view header(std::string_view name) const override {
    const auto found = request_.headers.find(to_lower(name));
    return found != request_.headers.end() ? std::string_view(found->second) : std::string_view();
  }
  Headers headers() const override { return {request_.headers.begin(), request_.headers.end()}; }
  std::string_view body() const override { return body_; }
  std::size_t body_size() const override { return body_.size(); }
  bool is_tls() const override { return request_.tls; }
  std::string_view via() const override { return via_; }
  ServerThread& thread() override { return *thread_; }

  void respond(int status, const Headers& headers, std::string body) override {
    if (status == 200 && body.size() > kMeshPieceBytes) {
      const auto pieces = stream(headers, body.size());
      return pieces->finish(std::move(body));
    }
    reply_(framed(ForwardedAnswer{status, {headers.begin(), headers.end()}}, body));
  }

  std::shared_ptr<BodyStream> stream(const Headers& headers, std::optional<std::size_t> length) override {
    const auto body = std::make_shared<FetchedBody>(thread_, kept());
    reply_(framed(ForwardedAnswer{200, {headers.begin(), headers.end()}, bodies_->add(body), length}, {}));
    return body;
  }

 private:
  const std::string via_;
  const ForwardedRequest request_;
  const std::string body_;
  const Done<std::string> reply_;
  const std::shared_ptr<FetchedBodies> bodies_;
  const std::shared_ptr<ServerThread> thread_;
};

}  // namespace

void serve_forwarded(Forwarding forwarding, std::shared_ptr<ServerThread> thread) {
  Mesh& mesh = forwarding.mesh;
  // Only the mesh's actor touches the map.
  const auto by_node = std::make_shared<std::map<std::string, std::shared_ptr<FetchedBodies>>>();
  const auto bodies_of = [by_node](const std::string& node) {
    auto& bodies = (*by_node)[node];
    return bodies ? bodies : bodies = std::make_shared<FetchedBodies>();
  };
  mesh.watch([by_node](const Peer& peer, bool linked) {
    if (linked) return;
    if (const auto bodies = by_node->extract(peer.name)) bodies.mapped()->lose_link();
  });
  mesh.serve(std::string(kRequestTopic),
             [kept = std::make_shared<const Forwarding>(std::move(forwarding)), thread = std::move(thread),
              bodies_of](const std::string& from, std::string request, Done<std::string> reply) {
               const auto exchange = std::make_shared<ForwardedExchange>(
                   from, std::move(request), std::move(reply), bodies_of(from), thread);
               thread->post([kept, exchange] {
                 kept->leader() == kept->name ? kept->router(exchange) : exchange->respond(0, {}, {});
               });
             });
  mesh.serve(std::string(kReadTopic), [bodies_of](const std::string& from, const std::string& number,
                                                  Done<std::string> reply) {
    const auto bodies = bodies_of(from);
    bodies->find(number)->read([bodies, number, reply = std::move(reply)](Result<std::string> piece) {
      if (Flow{piece.value().back()} != Flow::more) bodies->close(number);
      reply(std::move(piece));
    });
  });
  mesh.serve(std::string(kCloseTopic),
             [bodies_of](const std::string& from, const std::string& number, const Done<std::string>& reply) {
               bodies_of(from)->close(number);
               reply(std::string());
             });
}

}  // namespace helix::server
