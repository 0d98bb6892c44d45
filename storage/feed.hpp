#pragma once

#include <mutex>

#include "protocol/base/workers.hpp"
#include "protocol/messages/backend.hpp"
#include "storage/journal.hpp"

namespace helix::storage {

/// Brings runs' events to their subscribers. A subscriber is a cursor and a bounded window: one that keeps up
/// is fed from each commit, and one that falls behind reads the journal. Any thread may call.
class Feed {
 public:
  Feed(Journal& journal, WorkLane& readers) : journal_(journal), readers_(readers) {}

  /// Throws `not_found` for an unknown run, and `invalid_params` if `since` is none of its events.
  std::shared_ptr<Subscription> subscribe(const std::string& run_id, std::string_view since, bool aep_only);

  /// The journal's listener.
  void publish(std::string_view stream, std::string_view chunk);

  /// Ends every subscription with an error.
  void fail_all(const Error& error);
  bool has_subscribers() const;

 private:
  class Cursor;
  using Cursors = std::multimap<std::string, std::weak_ptr<Cursor>, std::less<>>;

  std::vector<std::shared_ptr<Cursor>> cursors_of(std::optional<std::string_view> stream) const;

  const Journal& journal_;
  const WorkLane& readers_;
  mutable std::mutex mutex_;
  Cursors cursors_;
};

}  // namespace helix::storage
