#pragma once

#include "storage/streams.hpp"

namespace helix::storage {

/// Recomputes a stream's hash chain and returns its end. Throws, naming the place, if it does not match.
inline Head check_chain(const Reader& rows, std::string_view stream) {
  Head head;
  rows.scan(Range::prefix(fmt::format("e/{}/", stream)), [&](std::string_view, std::string_view chunk) {
    for (const SealedEvent& event : chunk_events(chunk)) head = {head.seq + 1, event.hash(head.hash)};
    const Head stored = chunk_head(chunk);
    if (stored.seq != head.seq || stored.hash != head.hash) {
      fail(ErrorKind::internal, "the hash chain of {} breaks at or before event {}", stream, stored.seq);
    }
    return true;
  });
  return head;
}

}  // namespace helix::storage
