#include "protocol/event.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace helix {
namespace {

constexpr std::size_t kSeqDigits = 10;

void require_whole(bool is_whole) {
  if (!is_whole) fail(ErrorKind::internal, "a journal record holds a malformed event");
}

/// Takes the next member of an event's head, whose values hold no escapes.
std::string_view take_member(std::string_view& rest) {
  const auto start = rest.find(':') + 2;
  const auto end = rest.find('"', start);
  require_whole(end != std::string_view::npos);
  const auto value = rest.substr(start, end - start);
  rest.remove_prefix(end + 1);
  return value;
}

/// `std::string::append` is a call into the library, which costs more than these short pieces do.
std::string joined(const auto&... pieces) {
  std::string text((std::string_view(pieces).size() + ...), '\0');
  char* at = text.data();
  ((at = std::ranges::copy(std::string_view(pieces), at).out), ...);
  return text;
}

}  // namespace

Event::Event(std::uint64_t seq, std::string_view wire, const void* origin)
    : seq_(seq), wire_(wire), origin_(origin) {
  id_ = take_member(wire);
  take_member(wire);
  type_ = take_member(wire);
  time_ = take_member(wire);
  const auto payload_at = wire.find('{');
  require_whole(payload_at != std::string_view::npos);
  payload_text_ = wire.substr(payload_at, wire.size() - payload_at - 1);
}

Time Event::time() const { return parse_time(time_).value(); }

JsonView Event::payload() const {
  if (!payload_.exists()) payload_ = JsonDoc::trusted(payload_text_);
  return payload_;
}

std::string event_head(std::string_view stream, std::uint64_t seq, std::string_view type, Time time) {
  // A turn's events share one time.
  thread_local std::pair<Time, std::string> last{Time{}, format_time(Time{})};
  if (last.first != time) last = {time, format_time(time)};
  return joined(R"({"event_id":")", event_id(stream, seq), R"(","run_id":")", stream, R"(","type":")", type,
                R"(","emitted_at":")", last.second, R"(","payload":{)");
}

std::string event_id(std::string_view stream, std::uint64_t seq) {
  constexpr std::string_view kZeros = "0000000000";
  static_assert(kZeros.size() == kSeqDigits);
  if (stream.starts_with("run_")) stream.remove_prefix(4);
  const fmt::format_int digits(seq);
  return joined("evt_", stream, "_", kZeros.substr(std::min(kSeqDigits, digits.size())),
                std::string_view(digits.data(), digits.size()));
}

std::optional<std::uint64_t> event_seq(std::string_view stream, std::string_view id) {
  if (id.size() < kSeqDigits) return std::nullopt;
  std::uint64_t seq = 0;
  std::from_chars(id.end() - kSeqDigits, id.end(), seq);
  return event_id(stream, seq) == id ? std::optional(seq) : std::nullopt;
}

bool is_aep_event(std::string_view type) {
  constexpr auto kTypes =
      names("run.started", "cycle.started", "tool.called", "tool.returned", "cycle.ended", "run.ended",
            "subagent.spawned", "message.sent", "message.delivered", "prompt.modified",
            "prompt.change_queued", "prompt.change_rejected", "artifact.created", "memory.written", "error");
  return std::ranges::find(kTypes, type) != kTypes.end();
}

}  // namespace helix
