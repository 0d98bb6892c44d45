#pragma once

/// The rows that make a store a replica's.

#include "protocol/base/file.hpp"
#include "storage/replication/entries.hpp"
#include "storage/row_keys.hpp"

namespace helix::storage {

/// 0 if there is no such row.
std::int64_t stored_number(const Reader& rows, const std::string& key);

/// None for the store of a single node.
std::optional<LogMark> stored_mark(const Reader& rows);
/// Without a mark, it removes the row.
Changes::value_type mark_row(const std::optional<LogMark>& mark);

/// Makes a replica's or an executor's data folder, which no server may hold, that of a single node. Returns
/// whether it was either.
/// It may lack the cluster's last writes, so it is marked as wound back; with `rewound_by`, any folder is.
bool detach_folder(const fs::path& data, const std::optional<std::string>& rewound_by = {});

}  // namespace helix::storage
