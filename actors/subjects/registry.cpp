#include "actors/subjects/registry.hpp"

#include "protocol/base/text.hpp"

namespace helix::actors {

Subject new_subject(const storage::Reader& rows, const std::string& subject_id, Time now) {
  return {.id = rows.blind(subject_id), .subject_id = subject_id, .created_at = now, .updated_at = now};
}

std::optional<Subject> find_subject(const storage::Reader& rows, const std::string& subject_id) {
  if (auto registered = storage::get<Subject>(rows, rows.blind(subject_id))) return registered;
  if (streams_of_subject(rows, subject_id).empty()) return std::nullopt;
  return new_subject(rows, subject_id, now());
}

Subject require_subject(const storage::Reader& rows, const std::string& subject_id) {
  auto subject = find_subject(rows, subject_id);
  if (!subject) fail(Code::subject_not_found, "no record has ever been tagged \"{}\"", clip(subject_id, 80));
  return std::move(*subject);
}

}  // namespace helix::actors
