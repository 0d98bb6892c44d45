#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace helix::clients {

/// One server-sent event.
struct SseEvent {
  std::string type;  ///< empty when the server named none
  std::string data;
  std::string id;  ///< the latest that the stream has given

  bool operator==(const SseEvent&) const = default;
};

/// Reads a `text/event-stream` that arrives in pieces cut anywhere.
class SseParser {
 public:
  explicit SseParser(std::size_t max_event_bytes) : max_event_bytes_(max_event_bytes) {}

  /// The events that these bytes complete. Throws if one event outgrows the bound.
  std::vector<SseEvent> feed(std::string_view bytes);

 private:
  void take_line(std::string_view line, std::vector<SseEvent>& events);

  std::size_t max_event_bytes_;
  std::string line_;
  SseEvent event_;
  bool after_carriage_return_ = false;
  bool at_start_ = true;
};

}  // namespace helix::clients
