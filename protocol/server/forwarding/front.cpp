/// The side of the node that took the request.

#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "protocol/server/authenticator.hpp"
#include "protocol/server/forwarding/forwarding.hpp"
#include "protocol/server/forwarding/wire.hpp"
#include "protocol/server/routes.hpp"

namespace helix::server {
namespace {

using Clock = std::chrono::steady_clock;

/// Long enough for an election.
constexpr Millis kLongestWaitForLeader{4000};
constexpr Millis kLeaderPollPause{10};
/// A call that this node might answer itself is no longer than this.
constexpr std::size_t kMaxPeekedBytes = 4096;

/// The id of the last event in whole SSE frames; empty if they are only comments.
std::string_view last_event_id(std::string_view frames) {
  constexpr std::string_view kField = "id: ";
  if (const auto line = frames.rfind("\nid: "); line != std::string_view::npos)
    frames.remove_prefix(line + 1);
  return frames.starts_with(kField) ? frames.substr(kField.size(), frames.find('\n') - kField.size()) : "";
}

/// One request on its way to the leader, and its answer on the way back. A stream of events outlives its
/// leader: the next one is asked for the rest. It moves on the server's thread.
class Passage : public std::enable_shared_from_this<Passage> {
 public:
  Passage(const Forwarding& forwarding, ExchangePtr exchange)
      : forwarding_(forwarding), exchange_(std::move(exchange)) {
    if (exchange_->path() != kRpcPath || exchange_->body().size() > kMaxPeekedBytes) return;
    const auto call = try_result([this] { return JsonDoc::parse(exchange_->body()); });
    if (call.ok()) method_ = forwarding_.backend.method(call.value()["method"].view());
  }

  void go() {
    const auto leader = forwarding_.leader();
    const bool is_local = has_executors_token();
    if (!body_ && (leader == forwarding_.name || stays_here(leader.has_value() && !is_local)))
      return forwarding_.router(exchange_);
    if (is_local) {
      return refuse_unserved(
          exchange_, make_error(ErrorKind::authz_denied,
                                "{} is an executor, whose own token serves only to look at it and stop it. "
                                "Put a key in HELIX_TOKEN; `helix keys create` on a replica makes one",
                                forwarding_.name));
    }
    leader ? forward(*leader) : wait();
  }

 private:
  bool has_executors_token() const {
    return forwarding_.backend.role() == name_of(NodeState::executor) &&
           sha256(token_of(*exchange_)) == sha256(forwarding_.own_token);
  }

  bool stays_here(bool can_forward) const {
    if (method_ != nullptr) return method_->of_node || (!can_forward && method_->name == "cluster.status");
    return is_node_path(exchange_->path()) || exchange_->body_size() > kMaxBodyBytes;
  }

  bool is_repeatable() const {
    return exchange_->method() == "GET" || (method_ != nullptr && method_->scope.ends_with(".read"));
  }

  void wait() {
    if (Clock::now() < deadline_ && !forwarding_.is_stopping()) {
      exchange_->after(kLeaderPollPause, [self = shared_from_this()] { self->go(); });
      return;
    }
    if (body_) return body_->abort();
    refuse_unserved(exchange_, forwarding_.backend.failure().value_or(make_error(
                                   ErrorKind::no_quorum, "the leader is not ready, so nothing was done")));
  }

  void forward(const std::string& leader) {
    ForwardedRequest request{std::string(exchange_->method()),
                             std::string(exchange_->path()),
                             std::string(exchange_->query()),
                             {},
                             exchange_->is_tls()};
    for (auto& [name, value] : exchange_->headers())
      request.headers.emplace(to_lower(name), std::move(value));
    if (!last_event_id_.empty()) request.headers["last-event-id"] = last_event_id_;
    call(leader, kRequestTopic, framed(request, exchange_->body()),
         [this, leader](std::string& answer) { pass_on(leader, std::move(answer)); });
  }

  void call(const std::string& leader, std::string_view topic, std::string request,
            std::function<void(std::string&)> then) {
    auto answered = [self = shared_from_this(), leader, then = std::move(then)](Result<std::string> answer) {
      self->exchange_->post([self, leader, then, answer = std::move(answer)]() mutable {
        answer.ok() ? then(answer.value()) : self->lose(leader);
      });
    };
    forwarding_.mesh.call(leader, topic, std::move(request), std::move(answered));
  }

  void pass_on(const std::string& leader, std::string body) {
    const auto answer = unframe<ForwardedAnswer>(body);
    const Headers headers(answer.headers.begin(), answer.headers.end());
    if (answer.status == 0) return wait();
    if (answer.stream.empty())
      return body_ ? body_->abort() : exchange_->respond(answer.status, headers, std::move(body));
    if (!body_) body_ = exchange_->stream(headers, answer.length);
    is_events_ = exchange_->path().ends_with("/events");
    fetch(leader, answer.stream);
  }

  void fetch(const std::string& leader, const std::string& stream) {
    call(leader, kReadTopic, stream, [this, leader, stream](std::string& piece) {
      const Flow flow{piece.back()};
      piece.pop_back();
      if (flow == Flow::aborted) return body_->abort();
      if (is_events_) piece = whole_events(piece);
      if (flow == Flow::finished) return body_->finish(std::move(piece));
      body_->write(std::move(piece), [self = shared_from_this(), leader, stream](const Result<>& written) {
        written.ok() ? self->fetch(leader, stream)
                     : self->forwarding_.mesh.call(leader, kCloseTopic, stream, {});
      });
    });
  }

  /// A piece may end within an event. The client gets none of that until the rest has come, as it may never.
  std::string whole_events(std::string_view piece) {
    const std::size_t searched = unfinished_event_.empty() ? 0 : unfinished_event_.size() - 1;
    unfinished_event_ += piece;
    const std::size_t end = std::string_view(unfinished_event_).substr(searched).rfind("\n\n");
    if (end == std::string_view::npos) return {};
    std::string frames = std::exchange(unfinished_event_, unfinished_event_.substr(searched + end + 2));
    frames.resize(searched + end + 2);
    if (const auto id = last_event_id(frames); !id.empty()) last_event_id_ = id;
    return frames;
  }

  void lose(const std::string& leader) {
    if (body_ && !is_events_) return body_->abort();
    unfinished_event_.clear();
    if (body_) deadline_ = Clock::now() + kLongestWaitForLeader;
    if (is_repeatable()) return wait();
    refuse_unserved(exchange_, make_error(ErrorKind::outcome_unknown,
                                          "the leader, {}, was lost during the call, which may "
                                          "have taken effect",
                                          leader));
  }

  const Forwarding& forwarding_;
  const ExchangePtr exchange_;
  const Method* method_ = nullptr;  ///< of a single short call
  Clock::time_point deadline_ = Clock::now() + kLongestWaitForLeader;
  std::shared_ptr<BodyStream> body_;  ///< once a long answer has begun
  bool is_events_ = false;
  std::string unfinished_event_;
  std::string last_event_id_;
};

}  // namespace

Listener::Handler make_front(Forwarding forwarding) {
  return [kept = std::make_shared<const Forwarding>(std::move(forwarding))](ExchangePtr exchange) {
    if (kept->leader() == kept->name) return kept->router(std::move(exchange));
    std::make_shared<Passage>(*kept, std::move(exchange))->go();
  };
}

}  // namespace helix::server
