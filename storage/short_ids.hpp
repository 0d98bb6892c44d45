#pragma once

/// Finding a record from a part of its id. The start of an id is its time, which neighbours share, so the
/// random end is the part that is short and unique.

#include "storage/table.hpp"

namespace helix::storage {

/// The fewest characters of an id's end that find it.
inline constexpr std::size_t kShortestIdEnding = 4;

/// Files a record so that `ids_like` finds it by its end.
void index_ending(std::string_view id, IndexKeys& keys);

/// Up to `most` ids of a table, newest first, whose ULID starts or ends with `part`, in any case. The ids
/// were made by `new_id(prefix)`; a `part` that has that prefix can only be a start.
std::vector<std::string> ids_like(const Reader& rows, std::string_view table, std::string_view prefix,
                                  std::string_view part, std::size_t most);

}  // namespace helix::storage
