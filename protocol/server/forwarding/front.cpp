/// The side of the node that took the request.

#include "protocol/base/text.hpp"
#include "protocol/server/forwarding/forwarding.hpp"
#include "protocol/server/forwarding/wire.hpp"
#include "protocol/server/routes.hpp"

namespace helix::server {
namespace {

/// Long enough for an election.
constexpr Millis kLongestWaitForLeader{4000};
constexpr Millis kLeaderPollPause{10};
/// A call that this node might answer itself is no longer than this.
constexpr std::size_t kMaxPeekedBytes = 4096;

void relay_stream(Mesh& mesh, const std::string& leader, const std::string& stream,
                  const std::shared_ptr<BodyStream>& body) {
  mesh.call(leader, kReadTopic, stream, [&mesh, leader, stream, body](Result<std::string> piece) {
    if (!piece.ok() || Flow{piece.value().front()} == Flow::aborted) return body->abort();
    if (Flow{piece.value().front()} == Flow::finished) return body->finish(piece.value().substr(1));
    body->write(piece.value().substr(1), [&mesh, leader, stream, body](const Result<>& written) {
      written.ok() ? relay_stream(mesh, leader, stream, body) : mesh.call(leader, kCloseTopic, stream, {});
    });
  });
}

/// One request on its way to the leader. It moves on the server's thread.
class Passage : public std::enable_shared_from_this<Passage> {
 public:
  Passage(const Forwarding& forwarding, ExchangePtr exchange)
      : forwarding_(forwarding), exchange_(std::move(exchange)) {
    if (exchange_->path() != kRpcPath || exchange_->body().size() > kMaxPeekedBytes) return;
    const auto call = attempt([this] { return JsonDoc::parse(exchange_->body()); });
    if (call.ok()) method_ = forwarding_.backend.method(call.value()["method"].view());
  }

  void go() {
    const auto leader = forwarding_.leader();
    if (leader == forwarding_.name || stays_here(leader.has_value())) return forwarding_.router(exchange_);
    leader ? forward(*leader) : wait();
  }

 private:
  bool stays_here(bool has_leader) const {
    if (method_ != nullptr) return method_->of_node || (!has_leader && method_->name == "cluster.status");
    return is_node_path(exchange_->path()) || exchange_->body_size() > kMaxBodyBytes;
  }

  bool is_repeatable() const {
    return exchange_->method() == "GET" || (method_ != nullptr && method_->scope.ends_with(".read"));
  }

  void wait() {
    if (now() < deadline_ && !forwarding_.is_stopping()) {
      exchange_->after(kLeaderPollPause, [self = shared_from_this()] { self->go(); });
      return;
    }
    refuse_unserved(exchange_,
                    forwarding_.backend.failure().value_or(
                        Error(Code::internal, "no_quorum: the leader is not ready, so nothing was done")));
  }

  void forward(const std::string& leader) {
    ForwardedRequest request{std::string(exchange_->method()),
                             std::string(exchange_->path()),
                             std::string(exchange_->query()),
                             {},
                             exchange_->is_tls()};
    for (auto& [name, value] : exchange_->headers())
      request.headers.emplace(to_lower(name), std::move(value));
    forwarding_.mesh.call(leader, kRequestTopic, framed(request, exchange_->body()),
                          [self = shared_from_this(), leader](Result<std::string> answer) {
                            self->exchange_->post([self, leader, answer = std::move(answer)]() mutable {
                              answer.ok() ? self->pass_on(leader, std::move(answer.value()))
                                          : self->lose(leader);
                            });
                          });
  }

  void pass_on(const std::string& leader, std::string body) {
    const auto answer = unframe<ForwardedAnswer>(body);
    const Headers headers(answer.headers.begin(), answer.headers.end());
    if (answer.status == 0) return wait();
    if (answer.stream.empty()) return exchange_->respond(answer.status, headers, std::move(body));
    relay_stream(forwarding_.mesh, leader, answer.stream, exchange_->stream(headers, answer.length));
  }

  void lose(const std::string& leader) {
    if (is_repeatable()) return wait();
    refuse_unserved(exchange_,
                    make_error(Code::internal,
                               "outcome_unknown: the leader, {}, was lost during the call, which may "
                               "have taken effect",
                               leader));
  }

  const Forwarding& forwarding_;
  const ExchangePtr exchange_;
  const Method* method_ = nullptr;  ///< of a single short call
  const Time deadline_ = now() + kLongestWaitForLeader;
};

}  // namespace

Listener::Handler make_front(Forwarding forwarding) {
  return [kept = std::make_shared<const Forwarding>(std::move(forwarding))](ExchangePtr exchange) {
    if (kept->leader() == kept->name) return kept->router(std::move(exchange));
    std::make_shared<Passage>(*kept, std::move(exchange))->go();
  };
}

}  // namespace helix::server
