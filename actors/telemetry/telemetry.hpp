#pragma once

#include "actors/telemetry/trace_sender.hpp"

namespace helix::actors {

class Transaction;

/// What the node tells its operators: metrics, log lines and traces, all drawn from the envelopes of events.
class Telemetry {
 public:
  explicit Telemetry(Services& services) : traces_(services, metrics_) {}

  Metrics& metrics() { return metrics_; }

  /// Hears of each event that a run appends, and `run` as the event left it. Any thread may call.
  void observe(Transaction& transaction, const Run& run, const Event& event, const Json& envelope);

  /// Gives traces and log lines a moment to leave, as the node stops.
  void finish();

 private:
  Metrics metrics_;
  TraceSender traces_;
};

}  // namespace helix::actors
