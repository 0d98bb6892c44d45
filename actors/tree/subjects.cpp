#include "actors/tree/subjects.hpp"

#include <algorithm>

#include "actors/tree/audience.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kSubjectPrefix = "sub_";

bool is_generated_id(std::string_view id) {
  constexpr std::size_t kDigits = 26;
  return id.starts_with(kSubjectPrefix) && id.size() == kSubjectPrefix.size() + kDigits &&
         id.find_first_not_of("0123456789ABCDEFGHJKMNPQRSTVWXYZ", kSubjectPrefix.size()) ==
             std::string_view::npos;
}

}  // namespace

Subject new_subject(const storage::Reader& rows, const std::string& subject_id, Time now) {
  return {.id = rows.blind(subject_id), .subject_id = subject_id, .created_at = now, .updated_at = now};
}

Subject require_subject(const storage::Reader& rows, const std::string& subject_id) {
  check_subject_ids({subject_id});
  if (auto registered = storage::get<Subject>(rows, rows.blind(subject_id))) return std::move(*registered);
  if (streams_of_subject(rows, subject_id).empty())
    fail(ErrorKind::subject_not_found, "no record has ever been tagged \"{}\"", clip(subject_id, 80));
  return new_subject(rows, subject_id, Time{});
}

bool is_misplaced(const storage::Reader& rows, const Subject& subject) {
  return is_generated_id(subject.subject_id) && streams_of_subject(rows, subject.subject_id).empty();
}

Json subject_view(const storage::Reader& rows, Subject subject) {
  subject.id = subject.subject_id;
  return merged(to_json(subject), json_object("aepId", subject.id, "misplaced", is_misplaced(rows, subject)));
}

std::vector<Subject> misplaced_from(const storage::Reader& rows, const std::string& subject_id) {
  if (subject_id.starts_with(kSubjectPrefix)) return {};
  auto subjects = storage::select<Subject>(rows, {});
  std::erase_if(subjects, [&](const Subject& subject) { return !is_misplaced(rows, subject); });
  return subjects;
}

std::vector<std::string> LegalHolds::on(const storage::Reader& rows, const std::string& subject_id) {
  if (storage::get<Subject>(rows, rows.blind(subject_id)).value_or(Subject{}).legal_hold) return {subject_id};
  return subject_id.starts_with(kSubjectPrefix) ? std::vector<std::string>() : misplaced(rows);
}

const std::vector<std::string>& LegalHolds::misplaced(const storage::Reader& rows) {
  if (!misplaced_) {
    misplaced_.emplace();
    for (const Subject& subject : misplaced_from(rows, {})) {
      if (subject.legal_hold) misplaced_->push_back(subject.subject_id);
    }
  }
  return *misplaced_;
}

bool LegalHolds::cover_any(const storage::Reader& rows, const std::vector<std::string>& subject_ids) {
  return std::ranges::any_of(subject_ids, [&](const std::string& id) { return !on(rows, id).empty(); });
}

}  // namespace helix::actors
