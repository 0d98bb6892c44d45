#pragma once

#include <mutex>

#include "actors/system/worker_pool.hpp"
#include "node/telemetry/metrics.hpp"

namespace helix::actors {

/// Sends the traces of ended runs to an OTLP collector, from a thread of its own. A trace is read back from
/// the journal, so a live run pays nothing for it and a restart loses no span. A collector that is slow or
/// away costs traces, never time. Any thread may call.
class TraceSender {
 public:
  TraceSender(Services& services, Metrics& metrics) : services_(services), metrics_(metrics) {}

  /// Does nothing unless an endpoint is configured. The run's end must be on disk.
  void send(const std::string& run_id);
  bool is_idle() const;

 private:
  std::string variable(const std::string& name) const;
  /// Empty when there is none.
  std::string endpoint() const;
  void send_waiting();
  void send_runs(const std::vector<std::string>& run_ids) const;
  void post_spans(const std::vector<Json>& spans) const;

  Services& services_;
  Metrics& metrics_;
  mutable std::mutex mutex_;
  std::vector<std::string> waiting_;
  bool sending_ = false;
  WorkerPool thread_{1};
};

}  // namespace helix::actors
