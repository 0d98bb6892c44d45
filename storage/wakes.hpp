#pragma once

#include "protocol/run.hpp"
#include "storage/reader.hpp"

namespace helix::storage {

/// When the next of an agent's other runs wakes, given the one that was to wake first; none if no other
/// sleeps until a set time.
std::optional<Time> next_wake_after(const Reader& rows, const Run& first);

}  // namespace helix::storage
