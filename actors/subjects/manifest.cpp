#include "actors/subjects/manifest.hpp"

namespace helix::actors {

void Manifest::add(Fate fate, std::string_view kind, const std::string& id, std::string_view reason) {
  Json entry = json_object("kind", kind, "resource", kind, "id", id, "aepId", id);
  if (!reason.empty()) entry = merged(entry, json_object("reason", reason));
  const std::lock_guard lock(mutex_);
  entries_.try_emplace({fate, id}, std::move(entry));
}

void Manifest::add_shared(std::string_view kind, const std::string& id) {
  for (const Fate fate : {Fate::stripped, Fate::retained}) add(fate, kind, id, "shared_with_other_subjects");
}

Json Manifest::json(const Erasure& erasure, Time time) const {
  std::map<Fate, std::vector<Json>> lists;
  const std::lock_guard lock(mutex_);
  for (const auto& [key, entry] : entries_) lists[key.first].push_back(entry);
  return json_object("erasure_id", erasure.id, "subject_id", erasure.subject_id, "mode", erasure.mode,
                     "deleted", lists[Fate::deleted], "redacted", lists[Fate::redacted], "stripped",
                     lists[Fate::stripped], "retained", lists[Fate::retained], "performed_at", time,
                     "generated_at", time);
}

}  // namespace helix::actors
