#include "node/telemetry/telemetry.hpp"

#include "actors/tree/ledger.hpp"
#include "node/telemetry/log.hpp"
#include "protocol/events/agent.hpp"
#include "protocol/events/run.hpp"

namespace helix::actors {
namespace {

constexpr Millis kLongestTraceDrain{2000};
constexpr Millis kLongestLogDrain{500};

/// Ticks and tool calls are too many for a log, and are in the journal.
constexpr std::array<std::pair<std::string_view, config::LogLevel>, 8> kLoggedEvents{{
    {RunStarted::kType, config::LogLevel::info},
    {RunForked::kType, config::LogLevel::info},
    {RunEnded::kType, config::LogLevel::info},
    {HoldQueued::kType, config::LogLevel::info},
    {HoldDecided::kType, config::LogLevel::info},
    {ContentErased::kType, config::LogLevel::info},
    {ModelFailed::kType, config::LogLevel::warning},
    {Fault::kType, config::LogLevel::warning},
}};

}  // namespace

void Telemetry::observe(Transaction& transaction, const Run& run, const Event& event, const Json& envelope) {
  metrics_.count(run, event);
  const auto* logged =
      std::ranges::find(kLoggedEvents, event.type(), &decltype(kLoggedEvents)::value_type::first);
  if (logged == kLoggedEvents.end()) return;
  transaction.on_durable(
      [this, logged, run_id = run.id,
       members = json_object("run_id", run.id, "event_id", event.id(), "envelope", envelope)] {
        log_record(logged->second, logged->first, members);
        if (logged->first == RunEnded::kType) traces_.send(run_id);
      });
}

void Telemetry::finish() {
  for (const Time deadline = now() + kLongestTraceDrain; !traces_.is_idle() && now() < deadline;)
    std::this_thread::sleep_for(Millis(5));
  log_record(config::LogLevel::info, "server.stopped", Json::empty_object());
  finish_log(now() + kLongestLogDrain);
}

}  // namespace helix::actors
