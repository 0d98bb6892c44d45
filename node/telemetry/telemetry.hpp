#pragma once

#include "node/telemetry/trace_sender.hpp"

namespace helix::actors {

/// What the node tells its operators: metrics, log lines and traces, all drawn from the envelopes of events.
class Telemetry final : public RunObserver {
 public:
  explicit Telemetry(Services& services) : traces_(services, metrics_) {}

  Metrics& metrics() { return metrics_; }

  void observe(Transaction& transaction, const Run& run, const Event& event, const Json& envelope) override;

  /// Gives traces and log lines a moment to leave, as the node stops.
  void finish();

 private:
  Metrics metrics_;
  TraceSender traces_;
};

}  // namespace helix::actors
