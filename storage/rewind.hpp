#pragma once

#include "storage/reader.hpp"

namespace helix::storage {

/// Is there from the moment that a journal may have lost its latest writes, until a server has told the runs.
/// Its value names the cause, as in "a restore".
inline const std::string kRewindRow = "meta/rewind";

inline Changes::value_type rewind_row(std::string cause) { return {kRewindRow, std::move(cause)}; }

}  // namespace helix::storage
