#include "storage/replication/replica_rows.hpp"

#include "protocol/base/text.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"

namespace helix::storage {

std::int64_t stored_number(const Reader& rows, const std::string& key) {
  return whole_number(rows.get(key).value_or("0"), key);
}

std::optional<LogMark> stored_mark(const Reader& rows) {
  const auto row = rows.get(kMarkRow);
  return row ? std::optional(from_json<LogMark>(JsonDoc::trusted(*row))) : std::nullopt;
}

Changes::value_type mark_row(const std::optional<LogMark>& mark) {
  return {kMarkRow, mark ? std::optional(to_json(*mark).text()) : std::nullopt};
}

bool detach_folder(const fs::path& data, const std::optional<std::string>& rewound_by) {
  const DataFolder folder(data);
  if (fs::exists(data / kClusterKeyFile)) {
    fs::remove(data / "owner.token");
    return fs::remove(data / kClusterKeyFile);
  }
  Journal journal(folder.path() / "journal", folder.blinding_key());
  Store& store = journal.store();
  if (rewound_by) store.write({rewind_row(*rewound_by)});
  if (!stored_mark(store)) return false;
  if (const auto asked = stored_number(store, kPurgeRow); asked > stored_number(store, kPurgedRow)) {
    store.purge();
    store.write({{kPurgedRow, std::to_string(asked)}});
  }
  store.write({mark_row(std::nullopt), rewind_row(rewound_by.value_or("leaving its cluster"))});
  return true;
}

}  // namespace helix::storage
