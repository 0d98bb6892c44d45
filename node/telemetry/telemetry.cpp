#include "node/telemetry/telemetry.hpp"

#include "node/telemetry/log.hpp"
#include "protocol/events/agent.hpp"
#include "protocol/events/run.hpp"

namespace helix::node {
namespace {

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
        if (logged->first == RunEnded::kType && !trace_endpoint(settings_).empty())
          traces_.send(SendTrace{run_id});
      });
}

}  // namespace helix::node
