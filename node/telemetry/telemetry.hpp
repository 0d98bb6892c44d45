#pragma once

#include "actors/system/actor_system.hpp"
#include "actors/tree/transaction.hpp"
#include "clients/http/loop.hpp"
#include "node/telemetry/metrics.hpp"
#include "node/vocabulary.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/traces.hpp"

namespace helix::node {

/// What the node tells its operators: metrics, log lines and traces, all drawn from the envelopes of events.
class Telemetry final : public RunObserver {
 public:
  Telemetry(const config::Settings& settings, Metrics& metrics, const Traces& traces)
      : settings_(settings), metrics_(metrics), traces_(traces) {}

  void observe(Transaction& transaction, const Run& run, const Event& event, const Json& envelope) override;

 private:
  const config::Settings& settings_;
  Metrics& metrics_;
  const Traces& traces_;
};

/// The URL of the OTLP collector; empty when there is none.
std::string trace_endpoint(const config::Settings& settings);

struct TraceSenderParts {
  const storage::Reader& durable;
  const config::Settings& settings;
  clients::HttpLoop& loop;
  const WallClock& wall_clock;
  Workers& workers;
  Metrics& metrics;
};

/// A trace is read back from the journal, so a live run pays nothing for it and a restart loses no span. A
/// collector that is slow or away costs traces, never time.
void spawn_trace_sender(ActorSystem& system, Traces& address, const TraceSenderParts& parts);

}  // namespace helix::node
