#include "clients/http/sse.hpp"

#include <algorithm>
#include <utility>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {

std::vector<SseEvent> SseParser::feed(std::string_view bytes) {
  std::vector<SseEvent> events;
  while (!bytes.empty()) {
    if (std::exchange(after_carriage_return_, false) && bytes.front() == '\n') {
      bytes.remove_prefix(1);
      continue;
    }
    const auto* end = std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
    line_.append(bytes.begin(), end);
    if (line_.size() + event_.data.size() > max_event_bytes_) {
      fail(ErrorKind::internal, "an event of the stream is larger than {} bytes", max_event_bytes_);
    }
    if (end == bytes.end()) break;
    after_carriage_return_ = *end == '\r';
    bytes = {end + 1, bytes.end()};
    take_line(std::exchange(at_start_, false) ? without_bom(line_) : line_, events);
    line_.clear();
  }
  return events;
}

void SseParser::take_line(std::string_view line, std::vector<SseEvent>& events) {
  if (line.empty()) {
    SseEvent event = std::exchange(event_, {.id = event_.id});
    if (event.data.empty()) return;
    event.data.pop_back();
    events.push_back(std::move(event));
    return;
  }
  const std::string_view field = line.substr(0, line.find(':'));
  std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);
  if (field == "data") event_.data.append(value).push_back('\n');
  if (field == "event") event_.type = value;
  if (field == "id") event_.id = value;
}

}  // namespace helix::clients
