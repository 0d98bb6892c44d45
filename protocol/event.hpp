#pragma once

#include <cstdint>

#include "protocol/base/fields.hpp"

namespace helix {

/// An event's payload: a record with the event's type in `kType`.
template <class T>
concept Payload = Record<T> && requires { T::kType; };

/// A payload that is marked `kReadsBack` comes out of its JSON just as it went in: `fields` lists all its
/// members, and a null in any of them is read as a null. A live run then need not parse what it has written.
/// tests/protocol/json_test.cpp compares both routes for each such payload.
template <class T>
concept ReadsBack = Payload<T> && T::kReadsBack;

/// An event that has no place in a stream yet. Both parts are JSON objects.
struct Draft {
  std::string_view type;
  Json envelope = Json::empty_object();  ///< kept for ever
  Json content = Json::empty_object();   ///< erasable
  /// The `ReadsBack` payload that the two parts say exactly, if there is one. It must outlast the event's
  /// view.
  const void* origin = nullptr;
};

template <Payload T>
Draft draft_of(const T& payload) {
  JsonWriter envelope;
  JsonWriter content;
  envelope.begin_object();
  content.begin_object();
  for_each_field(payload, [&](std::string_view name, const auto& field, FieldFlags flags = 0) {
    write_members((flags & kEnvelope) ? envelope : content, name, field);
  });
  envelope.end_object();
  content.end_object();
  const bool exact = ReadsBack<T> && !envelope.has_replaced() && !content.has_replaced();
  return {T::kType, envelope.take(), content.take(), exact ? &payload : nullptr};
}

/// A view of one event as it is stored and streamed: `{event_id, run_id, type, emitted_at, payload}`.
class Event {
 public:
  /// For `origin`, see `Draft`.
  Event(std::uint64_t seq, std::string_view wire, const void* origin = nullptr);

  /// Its position in its stream, from 1.
  std::uint64_t seq() const { return seq_; }
  std::string_view wire() const { return wire_; }
  std::string_view id() const { return id_; }
  std::string_view type() const { return type_; }
  Time time() const;
  /// Parsed on first use.
  JsonView payload() const;

  /// The payload, if the event is of this type: `if (auto reply = event.as<ModelReasoned>()) ...`.
  template <Payload T>
  std::optional<T> as() const {
    if (type_ != T::kType) return std::nullopt;
    if (ReadsBack<T> && origin_ != nullptr) return *static_cast<const T*>(origin_);
    return from_json<T>(payload());
  }

 private:
  std::uint64_t seq_;
  std::string_view wire_;
  const void* origin_;
  std::string_view id_;
  std::string_view type_;
  std::string_view time_;
  std::string_view payload_text_;
  mutable JsonDoc payload_;
};

/// The start of an event's text, up to the opening brace of its payload.
std::string event_head(std::string_view stream, std::uint64_t seq, std::string_view type, Time time);

/// Unique, and rising within a stream.
std::string event_id(std::string_view stream, std::uint64_t seq);

/// The position that `id` names in `stream`; none if it is no id of that stream.
std::optional<std::uint64_t> event_seq(std::string_view stream, std::string_view id);

/// True for the fifteen types that AEP itself defines.
bool is_aep_event(std::string_view type);

}  // namespace helix
