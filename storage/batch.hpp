#pragma once

#include <list>

#include "storage/chunk.hpp"
#include "storage/reader.hpp"

namespace helix::storage {

/// What one commit writes, all or nothing: events for any streams, and the rows projected from them.
/// Reading it gives `base` with the batch's own rows applied. One thread uses it at a time.
class Batch final : public Reader {
 public:
  explicit Batch(const Reader& base) : base_(&base) {}

  /// Adds an event after `head`, and moves `head` on. The commit is refused unless the first `head`
  /// given for each stream is still that stream's end. The view lasts until the stream's next event.
  Event append(std::string_view stream, Head& head, const Draft& draft, Time time);

  void put(std::string key, std::string value) { rows_.insert_or_assign(std::move(key), std::move(value)); }
  void remove(std::string key) { rows_.insert_or_assign(std::move(key), std::nullopt); }

  /// Says that a call which cannot be undone follows this commit, so its loss must never pass unnoticed.
  void announce_external_call() { announces_external_call_ = true; }

  bool empty() const { return rows_.empty() && chunks_.empty(); }

  std::optional<std::string> get(std::string_view key) const override;
  void scan(const Range& range, const RowVisitor& visit) const override;
  std::string blind(std::string_view text) const override { return base_->blind(text); }

 private:
  friend class Journal;

  const Reader* base_;
  Changes rows_;
  std::list<ChunkWriter> chunks_;
  bool announces_external_call_ = false;
};

}  // namespace helix::storage
