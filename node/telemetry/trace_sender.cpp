#include "node/telemetry/trace_sender.hpp"

#include <curl/curl.h>

#include "clients/http/loop.hpp"
#include "config/settings.hpp"
#include "node/telemetry/log.hpp"
#include "node/telemetry/trace.hpp"
#include "protocol/base/text.hpp"
#include "storage/journal.hpp"
#include "storage/schema.hpp"
#include "storage/streams.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxWaitingTraces = 10'000;
constexpr std::size_t kSpansPerRequest = 512;
constexpr int kTraceAttempts = 4;
constexpr Millis kFirstTraceRetry{250};
constexpr Millis kLongestTraceRetry{5000};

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

}  // namespace

std::string TraceSender::variable(const std::string& name) const {
  const config::Environment& environment = services_.settings->environment();
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

std::string TraceSender::endpoint() const {
  std::string base = services_.settings->config()->telemetry.otlp_endpoint;
  if (base.empty()) {
    if (std::string whole = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"); !whole.empty()) return whole;
    base = variable("OTEL_EXPORTER_OTLP_ENDPOINT");
  }
  return base.empty() ? "" : base.substr(0, base.find_last_not_of('/') + 1) + "/v1/traces";
}

void TraceSender::send(const std::string& run_id) {
  if (endpoint().empty()) return;
  const std::lock_guard lock(mutex_);
  if (waiting_.size() >= kMaxWaitingTraces) return metrics_.count_trace(false);
  waiting_.push_back(run_id);
  if (!std::exchange(sending_, true)) thread_.post([this] { send_waiting(); });
}

bool TraceSender::is_idle() const {
  const std::lock_guard lock(mutex_);
  return !sending_;
}

void TraceSender::send_waiting() {
  std::unique_lock lock(mutex_);
  while (!waiting_.empty()) {
    const auto run_ids = std::exchange(waiting_, {});
    lock.unlock();
    const auto sent = try_result([&] { send_runs(run_ids); });
    for (std::size_t left = run_ids.size(); left > 0; --left) metrics_.count_trace(sent.ok());
    if (!sent.ok()) {
      log_record(config::LogLevel::warning, "traces.lost",
                 json_object("runs", run_ids.size(), "reason", sent.error().what()));
    }
    lock.lock();
  }
  sending_ = false;
}

void TraceSender::send_runs(const std::vector<std::string>& run_ids) const {
  const storage::Reader& rows = services_.journal->durable();
  std::vector<Json> spans;
  for (const std::string& run_id : run_ids) {
    const auto run = storage::get<Run>(rows, run_id);
    if (!run) continue;
    TraceBuilder trace(*run);
    std::uint64_t seq = 0;
    // No scan stays open while the collector is waited for, as an erasure would wait for it in turn.
    for (bool more = true; more;) {
      more = false;
      storage::read_events(rows, run_id, seq, [&](const storage::SealedEvent& sealed) {
        const Event event = sealed.event();
        seq = sealed.seq;
        trace.add(seq, event.type(), event.time(), JsonDoc(sealed.envelope()));
        more = spans.size() + trace.finished_spans() >= kSpansPerRequest;
        return !more;
      });
      std::ranges::move(trace.take_spans(), std::back_inserter(spans));
      if (more) post_spans(std::exchange(spans, {}));
    }
  }
  if (!spans.empty()) post_spans(spans);
}

void TraceSender::post_spans(const std::vector<Json>& spans) const {
  const std::string service = variable("OTEL_SERVICE_NAME");
  auto request =
      clients::json_post(endpoint(), trace_request(service.empty() ? "helix" : service, spans).text(),
                         otlp_headers(services_.settings->credential("OTEL_EXPORTER_OTLP_HEADERS")));
  request.timeout = std::chrono::seconds(10);
  for (int tried = 1;; ++tried) {
    const clients::HttpResponse response = services_.loop->fetch(request);
    if (response.ok()) return;
    if (tried == kTraceAttempts || !is_worth_retrying(response))
      fail(ErrorKind::internal, "the collector did not take them: {}", response.problem());
    std::this_thread::sleep_for(std::min(
        response.retry_after(now()).value_or(kFirstTraceRetry * (1 << (tried - 1))), kLongestTraceRetry));
  }
}

}  // namespace helix::actors
