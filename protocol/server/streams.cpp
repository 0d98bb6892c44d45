/// The routes with long bodies. Each asks for more only when the last piece has left, so a slow reader
/// costs one piece of memory.

#include "protocol/server/routes.hpp"

namespace helix::server {
namespace {

constexpr Millis kPingInterval{10'000};
/// A write costs both ends about the same whatever its size. So in a beat in which many streams are busy,
/// each gathers its events until the next beat, or its run's end. A few busy streams are never held back.
using Beat = std::chrono::duration<std::int64_t, std::ratio<1, 50>>;
constexpr int kFewStreams = 8;
constexpr Millis kRoomRetryPause{100};
/// What a download is taken to hold: a piece of an artifact, or a page of an export with a long last line.
constexpr std::size_t kDownloadBytes = 1 << 20;

/// Asks again, at most once a second, whether the token that opened a stream still works.
class TokenWatch {
 public:
  TokenWatch(Backend& backend, std::string_view token) : backend_(backend), token_(token) {}

  bool still_works() {
    const auto time = std::chrono::steady_clock::now();
    if (time - checked_at_ < std::chrono::seconds(1)) return true;
    checked_at_ = time;
    return try_result([this] { backend_.authenticate(token_); }).ok();
  }

 private:
  Backend& backend_;
  std::string token_;
  std::chrono::steady_clock::time_point checked_at_ = std::chrono::steady_clock::now();
};

/// Lives on the server's thread, kept by its ping timer until the stream ends.
class EventPump : public std::enable_shared_from_this<EventPump> {
 public:
  EventPump(ExchangePtr exchange, std::shared_ptr<Subscription> subscription,
            std::shared_ptr<BodyStream> body, Quota unread, std::string key, TokenWatch token)
      : exchange_(std::move(exchange)),
        subscription_(std::move(subscription)),
        body_(std::move(body)),
        unread_(std::move(unread)),
        key_(std::move(key)),
        token_(std::move(token)) {}

  /// The first write sends the headers, so that a client sees the stream open even if nothing is new.
  void start() {
    subscription_->on_end([weak = weak_from_this(), exchange = exchange_] {
      exchange->post([weak] {
        if (const auto self = weak.lock()) self->end_pause();
      });
    });
    exchange_->on_hang_up([weak = weak_from_this()] {
      if (const auto self = weak.lock(); self && self->subscription_) self->abort();
    });
    schedule_ping();
    send({});
  }

 private:
  void pull() {
    if (!subscription_) return;
    subscription_->next([weak = weak_from_this(), exchange = exchange_](Result<Subscription::Page> page) {
      exchange->post([weak, page = std::move(page)]() mutable {
        if (const auto self = weak.lock(); self && self->subscription_) self->take(std::move(page));
      });
    });
  }

  void take(Result<Subscription::Page> page) {
    if (!page.ok() || !token_.still_works()) return abort();
    auto& [frames, last] = page.value();
    const bool counts = frames.size() > kUncountedBytes;
    if (counts && !claim_) claim_ = unread_.claim(key_, frames.size());
    if (counts && !claim_) {
      subscription_->put_back();
      return wait_for_room(frames.size());
    }
    if (!last) return send(std::move(frames));
    exchange_->keep(std::move(claim_));
    body_->finish(std::move(frames));
    end();
  }

  /// The page is read again once the key's other clients have read enough of theirs.
  void wait_for_room(std::size_t bytes) {
    exchange_->after(kRoomRetryPause, [self = shared_from_this(), bytes] {
      if (!self->subscription_) return;
      self->claim_ = self->unread_.claim(self->key_, bytes);
      self->claim_ ? self->pull() : self->wait_for_room(bytes);
    });
  }

  void send(std::string frames) {
    body_->write(std::move(frames), [self = shared_from_this()](const Result<>& written) {
      self->claim_.reset();
      if (!written.ok()) return self->end();
      const Millis pause = self->note_write();
      if (pause == Millis(0)) return self->pull();
      self->stop_pause_ = self->exchange_->after(pause, [self] { self->end_pause(); });
    });
  }

  void end_pause() {
    if (!stop_pause_) return;
    std::exchange(stop_pause_, {})();
    pull();
  }

  /// Returns how long to wait before the next one.
  Millis note_write() {
    thread_local Time current_beat;
    thread_local int busy_streams = 0;
    const Time time = now();
    const Time beat = std::chrono::floor<Beat>(time);
    if (std::exchange(current_beat, beat) != beat) busy_streams = 0;
    if (std::exchange(written_in_, beat) != beat) ++busy_streams;
    return busy_streams > kFewStreams ? beat + Beat(1) - time : Millis(0);
  }

  void schedule_ping() {
    stop_ping_ = exchange_->after(kPingInterval, [self = shared_from_this()] {
      if (!self->subscription_) return;
      self->schedule_ping();
      self->body_->write(": ping\n\n", [self](const Result<>& written) {
        if (!written.ok()) self->end();
      });
    });
  }

  void abort() {
    body_->abort();
    end();
  }

  void end() {
    subscription_.reset();
    stop_ping_();
  }

  const ExchangePtr exchange_;
  std::shared_ptr<Subscription> subscription_;
  const std::shared_ptr<BodyStream> body_;
  const Quota unread_;
  const std::string key_;
  TokenWatch token_;
  std::shared_ptr<Quota::Claim> claim_;  ///< for a large page, until it has left
  Cancel stop_ping_;
  Cancel stop_pause_;  ///< set while the stream gathers
  Time written_in_;    ///< the beat of the last write
};

void pump_artifact(Backend& backend, const std::shared_ptr<BodyStream>& body, const std::string& id,
                   std::size_t offset, std::size_t size) {
  if (offset == size) return body->finish({});
  backend.read_artifact(id, offset, [=, &backend](Result<std::string> piece) {
    if (!piece.ok()) return body->abort();
    const std::size_t next = offset + piece.value().size();
    body->write(std::move(piece.value()), [=, &backend](const Result<>& written) {
      if (written.ok()) pump_artifact(backend, body, id, next, size);
    });
  });
}

void pump_export(const std::shared_ptr<Subscription>& pages, const std::shared_ptr<BodyStream>& body) {
  pages->next([pages, body](Result<Subscription::Page> page) {
    if (!page.ok()) return body->abort();
    if (page.value().last) return body->finish(std::move(page.value().frames));
    body->write(std::move(page.value().frames), [pages, body](const Result<>& written) {
      if (written.ok()) pump_export(pages, body);
    });
  });
}

}  // namespace

void serve_events(Authenticator& authenticator, const ExchangePtr& exchange, const std::string& run_id) {
  const Caller caller = authenticator.admit(*exchange);
  if (caller.session) caller.session->require("streaming.sse");
  caller.principal.require("stream.subscribe");
  caller.principal.require("run.read");
  authenticator.open_stream(*exchange, caller.principal);
  Form query = parse_form(exchange->query());
  // A browser that reconnects repeats its first URL, and says in the header how far it got.
  const std::string_view resumed = exchange->header("Last-Event-ID");
  auto subscription = authenticator.backend().subscribe(run_id, resumed.empty() ? query["since"] : resumed,
                                                        query["types"] == "aep");
  auto body = exchange->stream({{"Content-Type", "text/event-stream"},
                                {"Cache-Control", "no-cache, no-transform"},
                                {"X-Accel-Buffering", "no"},
                                {"Agent-Protocol-Version", std::string(kProtocolVersion)}},
                               std::nullopt);
  std::make_shared<EventPump>(exchange, std::move(subscription), std::move(body),
                              authenticator.unread_bytes(), caller.principal.holder(),
                              TokenWatch(authenticator.backend(), token_of(*exchange)))
      ->start();
}

void serve_export(Authenticator& authenticator, const ExchangePtr& exchange, const std::string& run_id) {
  const Caller caller = authenticator.admit(*exchange);
  caller.principal.require("stream.subscribe");
  caller.principal.require("run.read");
  authenticator.open_stream(*exchange, caller.principal, kDownloadBytes);
  const auto pages = authenticator.backend().export_run(run_id);
  pump_export(pages, exchange->stream({{"Content-Type", "application/x-ndjson"},
                                       {"Content-Disposition", "attachment; filename=" + run_id + ".jsonl"},
                                       {"Cache-Control", "no-store"},
                                       {"X-Content-Type-Options", "nosniff"}},
                                      std::nullopt));
}

void serve_artifact(Authenticator& authenticator, const ExchangePtr& exchange,
                    const std::string& artifact_id) {
  const Caller caller = authenticator.admit(*exchange);
  caller.principal.require("run.read");
  authenticator.open_stream(*exchange, caller.principal, kDownloadBytes);
  const Artifact artifact = authenticator.backend().artifact(artifact_id);
  // A model wrote it, so a browser must save it rather than run it.
  const auto body = exchange->stream(
      {{"Content-Type", artifact.mime_type},
       {"Content-Disposition", "attachment; filename*=UTF-8''" + percent_encode(artifact.name)},
       {"Content-Security-Policy", "sandbox"},
       {"X-Content-Type-Options", "nosniff"},
       {"Agent-Protocol-Version", std::string(kProtocolVersion)}},
      artifact.size_bytes);
  pump_artifact(authenticator.backend(), body, artifact.id, 0, artifact.size_bytes);
}

}  // namespace helix::server
