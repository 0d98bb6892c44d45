#include <curl/curl.h>

#include "actors/system/shell.hpp"
#include "node/telemetry/log.hpp"
#include "node/telemetry/telemetry.hpp"
#include "node/telemetry/trace.hpp"
#include "protocol/base/text.hpp"
#include "storage/streams.hpp"

namespace helix::node {
namespace {

constexpr std::size_t kMaxWaitingTraces = 10'000;
constexpr std::size_t kSpansPerRequest = 512;
constexpr int kTraceAttempts = 4;
constexpr Millis kFirstTraceRetry{250};
constexpr Millis kLongestTraceRetry{5000};
constexpr Millis kLongestTraceDrain{2000};

/// `name=value` pairs between commas, the values percent-encoded.
clients::Headers otlp_headers(std::string_view list) {
  clients::Headers headers;
  for (const std::string_view pair : split(list, ',')) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string value(trim(pair.substr(equals + 1)));
    const std::unique_ptr<char, void (*)(void*)> plain(curl_easy_unescape(nullptr, value.c_str(), 0, nullptr),
                                                       curl_free);
    headers[std::string(trim(pair.substr(0, equals)))] = plain.get();
  }
  return headers;
}

/// As OTLP/HTTP lists them.
bool is_worth_retrying(const clients::HttpResponse& response) {
  if (response.fault) return response.fault->kind != clients::TransferFault::Kind::refused;
  return response.status == 429 || (response.status >= 502 && response.status <= 504);
}

std::string variable(const config::Settings& settings, const std::string& name) {
  const auto found = settings.environment().find(name);
  return found == settings.environment().end() ? "" : found->second;
}

/// The traces of some runs, read a request at a time. No scan stays open while the collector is waited for,
/// as an erasure would wait for it in turn.
class TraceBatch {
 public:
  explicit TraceBatch(std::vector<std::string> run_ids) : run_ids_(std::move(run_ids)) {}

  std::size_t size() const { return run_ids_.size(); }

  /// None at the end.
  std::optional<clients::HttpRequest> next_request(const storage::Reader& rows,
                                                   const config::Settings& settings) {
    std::vector<Json> spans;
    while (at_ < run_ids_.size() && spans.size() < kSpansPerRequest) read_more(rows, spans);
    if (spans.empty()) return std::nullopt;
    const std::string service = variable(settings, "OTEL_SERVICE_NAME");
    auto request = clients::json_post(trace_endpoint(settings),
                                      trace_request(service.empty() ? "helix" : service, spans).text(),
                                      otlp_headers(settings.credential("OTEL_EXPORTER_OTLP_HEADERS")));
    request.timeout = std::chrono::seconds(10);
    return request;
  }

 private:
  void read_more(const storage::Reader& rows, std::vector<Json>& spans) {
    if (const auto run = trace_ ? std::nullopt : storage::get<Run>(rows, run_ids_[at_])) trace_.emplace(*run);
    if (trace_) {
      storage::read_events(rows, run_ids_[at_], seq_, [&](const storage::SealedEvent& sealed) {
        const Event event = sealed.event();
        seq_ = sealed.seq;
        trace_->add(seq_, event.type(), event.time(), JsonDoc(sealed.envelope()));
        return spans.size() + trace_->finished_spans() < kSpansPerRequest;
      });
      std::ranges::move(trace_->take_spans(), std::back_inserter(spans));
    }
    if (spans.size() >= kSpansPerRequest) return;
    trace_.reset();
    seq_ = 0;
    ++at_;
  }

  const std::vector<std::string> run_ids_;
  std::size_t at_ = 0;
  std::optional<TraceBuilder> trace_;  ///< of the run in hand, up to `seq_`
  std::uint64_t seq_ = 0;
};

class TraceSender final : public Shell, TraceSenderParts {
 public:
  TraceSender(caf::actor_config& config, const TraceSenderParts& parts)
      : Shell(config, "the sender of traces"), TraceSenderParts(parts) {}

  caf::behavior make_behavior() override { return handling<Traces>(this); }

  void handle(SendTrace& trace) {
    if (waiting_.size() >= kMaxWaitingTraces) return metrics.count_trace(false);
    waiting_.push_back(std::move(trace.run_id));
    if (!batch_) begin_batch();
  }

  void handle(DrainTraces /*asked*/, Done<> reply) {
    drained_.push_back(std::move(reply));
    batch_ ? after(kLongestTraceDrain, [this] { tell_drained(); }) : tell_drained();
  }

 private:
  void begin_batch() {
    batch_ = std::make_shared<TraceBatch>(std::exchange(waiting_, {}));
    send_next();
  }

  void send_next() {
    offload(
        workers,
        [batch = batch_, &rows = durable, &settings = settings] {
          return batch->next_request(rows, settings);
        },
        [this](const Result<std::optional<clients::HttpRequest>>& request) {
          if (!request.ok()) return end_batch(request.error());
          request.value() ? post(*request.value(), 1) : end_batch(Unit{});
        });
  }

  void post(const clients::HttpRequest& request, int attempt) {
    const auto hear = [=, this](const Result<clients::HttpResponse>& heard) {
      const clients::HttpResponse& response = heard.value();
      if (response.ok()) return send_next();
      if (attempt == kTraceAttempts || !is_worth_retrying(response))
        return end_batch(
            make_error(ErrorKind::internal, "the collector did not take them: {}", response.problem()));
      const Millis wait =
          response.retry_after(wall_clock.now()).value_or(kFirstTraceRetry * (1 << (attempt - 1)));
      after(std::min(wait, kLongestTraceRetry), [=, this] { post(request, attempt + 1); });
    };
    loop.send(request, resume<clients::HttpResponse>(hear));
  }

  void end_batch(const Result<>& sent) {
    const std::size_t runs = std::exchange(batch_, {})->size();
    for (std::size_t left = runs; left > 0; --left) metrics.count_trace(sent.ok());
    if (!sent.ok())
      log_record(config::LogLevel::warning, "traces.lost",
                 json_object("runs", runs, "reason", sent.error().what()));
    waiting_.empty() ? tell_drained() : begin_batch();
  }

  void tell_drained() {
    for (const Done<>& reply : std::exchange(drained_, {})) reply(Unit{});
  }

  std::shared_ptr<TraceBatch> batch_;  ///< that is being sent
  std::vector<std::string> waiting_;
  std::vector<Done<>> drained_;
};

}  // namespace

std::string trace_endpoint(const config::Settings& settings) {
  std::string base = settings.config()->telemetry.otlp_endpoint;
  if (base.empty()) {
    if (std::string whole = variable(settings, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"); !whole.empty())
      return whole;
    base = variable(settings, "OTEL_EXPORTER_OTLP_ENDPOINT");
  }
  return base.empty() ? "" : base.substr(0, base.find_last_not_of('/') + 1) + "/v1/traces";
}

void spawn_trace_sender(ActorSystem& system, Traces& address, const TraceSenderParts& parts) {
  spawn_fixed<TraceSender>(system, address, parts);
}

}  // namespace helix::node
