#pragma once

/// Reading and erasing the events of one stream.

#include <set>

#include "storage/batch.hpp"

namespace helix::storage {

/// An empty head for a stream that has no events.
Head read_head(const Reader& rows, std::string_view stream);

/// Shows the events after position `after`, in order, until the visitor returns false.
void read_events(const Reader& rows, std::string_view stream, std::uint64_t after,
                 const std::function<bool(const SealedEvent&)>& visit);

bool has_events(const Reader& rows);

/// Every stream that has events.
std::set<std::string> stream_names(const Reader& rows);

/// The keys of the rows that hold the stream.
std::vector<std::string> stream_keys(const Reader& rows, std::string_view stream);

/// Erases the content of the events that `pick` chooses, and returns their positions. The old bytes stay
/// in RocksDB's files until `Journal::purge`.
std::vector<std::uint64_t> erase_content(Batch& batch, std::string_view stream,
                                         const std::function<bool(const Event&)>& pick);

}  // namespace helix::storage
