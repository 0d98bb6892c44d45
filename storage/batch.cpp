#include "storage/batch.hpp"

#include <algorithm>

namespace helix::storage {

Event Batch::append(std::string_view stream, Head& head, const Draft& draft, Time time) {
  auto chunk = std::ranges::find(chunks_, stream, &ChunkWriter::stream);
  if (chunk == chunks_.end()) chunk = chunks_.emplace(chunk, std::string(stream), head);
  invariant(chunk->head().seq == head.seq, "a batch appends to a stream through one head");
  Event event = chunk->add(draft, time);
  head = chunk->head();
  return event;
}

std::optional<std::string> Batch::get(std::string_view key) const {
  const auto row = rows_.find(key);
  return row != rows_.end() ? row->second : base_->get(key);
}

void Batch::scan(const Range& range, const RowVisitor& visit) const {
  scan_with(rows_, *base_, range, visit);
}

}  // namespace helix::storage
