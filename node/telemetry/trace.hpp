#pragma once

#include "protocol/run.hpp"

namespace helix::node {

/// Turns the events of an ended run into OTLP spans, as JSON. It is shown envelopes only, so a trace can hold
/// nothing that an erasure would have to reach. Ids are hashes of the run's: a top run and its descendants
/// form one trace, though each is sent by itself.
class TraceBuilder {
 public:
  explicit TraceBuilder(const Run& run);

  void add(std::uint64_t seq, std::string_view type, Time time, JsonView envelope);

  std::size_t finished_spans() const { return finished_.size(); }
  std::vector<Json> take_spans() { return std::exchange(finished_, {}); }

 private:
  struct Span {
    std::string id;
    std::string parent_id;
    std::string name;
    bool is_call = false;  ///< to something outside the node
    Time start;
    std::map<std::string, Json> attributes;
  };

  Span& open(const std::string& key, std::string name, const std::string& parent_key = {});
  /// Does nothing if the span is not open, as for one that began in a fork's source.
  void close(const std::string& key, bool failed = false);
  void add_model_event(std::string_view type);
  void add_call_event(std::string_view type);
  void add_attempt_event(std::string_view type);
  void end_run();

  const std::string trace_id_;
  const std::string run_id_;
  std::map<std::string, Span> open_;  ///< by what the closing event calls it; the run's own has the empty key
  std::vector<Json> finished_;

  // The event in hand.
  std::uint64_t seq_ = 0;
  Time time_;
  JsonView envelope_;
};

/// The body of an OTLP/HTTP request.
Json trace_request(std::string_view service_name, const std::vector<Json>& spans);

}  // namespace helix::node
