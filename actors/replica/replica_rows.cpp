#include "actors/replica/replica_rows.hpp"

#include "storage/data_folder.hpp"
#include "storage/journal.hpp"
#include "storage/row_keys.hpp"

namespace helix::actors {
namespace {}  // namespace

std::int64_t stored_number(const storage::Reader& rows, const std::string& key) {
  return std::stoll(rows.get(key).value_or("0"));
}

std::optional<Mark> stored_mark(const storage::Reader& rows) {
  const auto row = rows.get(storage::kMarkRow);
  return row ? std::optional(from_json<Mark>(JsonDoc::trusted(*row))) : std::nullopt;
}

storage::Changes::value_type mark_row(const std::optional<Mark>& mark) {
  return {storage::kMarkRow, mark ? std::optional(to_json(*mark).text()) : std::nullopt};
}

bool detach_folder(const fs::path& data, const std::optional<std::string>& rewound_by) {
  const storage::DataFolder folder(data);
  if (fs::exists(data / storage::kClusterKeyFile)) {
    fs::remove(data / "owner.token");
    return fs::remove(data / storage::kClusterKeyFile);
  }
  storage::Journal journal(folder.path() / "journal", folder.blinding_key());
  storage::Store& store = journal.store();
  if (rewound_by) store.write({storage::rewind_row(*rewound_by)});
  if (!stored_mark(store)) return false;
  if (const auto asked = stored_number(store, storage::kPurgeRow);
      asked > stored_number(store, storage::kPurgedRow)) {
    store.purge();
    store.write({{storage::kPurgedRow, std::to_string(asked)}});
  }
  store.write({mark_row(std::nullopt), storage::rewind_row(rewound_by.value_or("leaving its cluster"))});
  return true;
}

}  // namespace helix::actors
