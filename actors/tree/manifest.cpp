#include "actors/tree/erasure.hpp"

#include <algorithm>

#include "storage/table.hpp"

namespace helix::actors {

struct ManifestEntry {
  std::string id;
  std::string erasure_id;
  Manifest::Fate fate = Manifest::Fate::retained;
  std::string record_id;
  Json shown;

  HELIX_FIELDS(id, erasure_id, fate, record_id, shown)
};

}  // namespace helix::actors

template <>
struct helix::storage::Table<helix::actors::ManifestEntry> {
  static constexpr std::string_view kName = "manifest_entry";
  static void index(const actors::ManifestEntry& entry, IndexKeys& keys) {
    keys.add("erasure", entry.erasure_id);
  }
};

namespace helix::actors {
namespace {

std::string entry_id(const storage::Reader& rows, const Erasure& erasure, Manifest::Fate fate,
                     const std::string& id) {
  return rows.blind(fmt::format("{} {} {}", erasure.id, name_of(fate), id));
}

}  // namespace

bool Manifest::lists(const storage::Reader& rows, const Erasure& erasure, Fate fate, const std::string& id) {
  return storage::get<ManifestEntry>(rows, entry_id(rows, erasure, fate, id)).has_value();
}

void Manifest::add(Fate fate, std::string_view kind, const std::string& id, std::string_view reason,
                   std::string_view location) {
  if (lists(rows_, erasure_, fate, id)) return;
  Json shown = json_object("kind", kind, "resource", kind, "id", id, "aepId", id);
  if (!reason.empty()) shown = merged(shown, json_object("reason", reason));
  if (!location.empty()) shown = merged(shown, json_object("location", location));
  storage::put(rows_, ManifestEntry{entry_id(rows_, erasure_, fate, id), erasure_.id, fate, id, shown},
               nullptr);
}

void Manifest::add_shared(std::string_view kind, const std::string& id) {
  for (const Fate fate : {Fate::stripped, Fate::retained}) add(fate, kind, id, "shared_with_other_subjects");
}

Json Manifest::close(Time time) {
  auto entries = storage::select<ManifestEntry>(rows_, {"erasure", erasure_.id});
  std::ranges::sort(entries, {}, &ManifestEntry::record_id);
  std::map<Fate, std::vector<Json>> shown;
  for (const ManifestEntry& entry : entries) {
    // What one step had to leave, another may have had a reason to take.
    const auto has_gone = [&](Fate fate) { return lists(rows_, erasure_, fate, entry.record_id); };
    if (entry.fate != Fate::retained || !(has_gone(Fate::deleted) || has_gone(Fate::redacted)))
      shown[entry.fate].push_back(entry.shown);
  }
  for (const ManifestEntry& entry : entries) storage::remove(rows_, entry);
  return json_object("erasure_id", erasure_.id, "subject_id", erasure_.subject_id, "mode", erasure_.mode,
                     "deleted", shown[Fate::deleted], "redacted", shown[Fate::redacted], "stripped",
                     shown[Fate::stripped], "retained", shown[Fate::retained], "performed_at", time,
                     "generated_at", time);
}

}  // namespace helix::actors
