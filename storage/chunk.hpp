#pragma once

/// The stored form of events. All that one commit adds to one stream is one row, a chunk, so a commit
/// costs one write however many events it holds. docs/journal.md gives the bytes.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "protocol/event.hpp"

namespace helix::storage {

/// Where a stream ends.
struct Head {
  std::uint64_t seq = 0;
  std::string hash = std::string(32, '\0');
};

/// One event inside a chunk, which it points into.
struct SealedEvent {
  std::uint64_t seq = 0;
  std::string_view wire;
  std::size_t content_at = 0;  ///< where in `wire` the envelope ends
  bool erased = false;
  std::string_view proof;  ///< the content's salt, or once that is erased, its digest

  Event event() const { return {seq, wire}; }
  /// The two parts of the payload, each as a JSON object.
  Json envelope() const;
  Json content() const;
  /// The chain's hash after this event, given the one before it.
  std::string hash(std::string_view previous) const;
};

/// Builds a chunk that follows `head`.
class ChunkWriter {
 public:
  ChunkWriter(std::string stream, Head head);

  /// The view lasts until the next call.
  Event add(const Draft& draft, Time time);

  const std::string& stream() const { return stream_; }
  std::uint64_t base_seq() const { return base_seq_; }
  const Head& head() const { return head_; }
  std::string finish(std::uint32_t epoch) &&;

 private:
  std::string stream_;
  std::uint64_t base_seq_;
  Head head_;
  std::string bytes_;
};

std::string chunk_key(std::string_view stream, std::uint64_t last_seq);
Head chunk_head(std::string_view chunk);
std::vector<SealedEvent> chunk_events(std::string_view chunk);

/// The chunk without the content and salt of the events that `pick` chooses. The chain still checks.
std::string erase_in_chunk(std::string_view chunk, const std::function<bool(const Event&)>& pick);

}  // namespace helix::storage
