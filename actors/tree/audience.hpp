#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "protocol/agent.hpp"
#include "protocol/base/error.hpp"
#include "protocol/run.hpp"

namespace helix::actors {

/// Who reads what a tree shares. A run sees a tagged record only if it has all of its tags, so that one
/// customer's data does not reach another's run.
struct Audience {
  std::optional<std::vector<std::string>> subject_ids;  ///< absent for one who sees everything

  static Audience of(const Run& run, const Definition& agent) {
    return AgentOptions::of(agent).share_memory ? Audience{} : Audience{run.subject_ids};
  }

  bool sees(const std::vector<std::string>& tags) const {
    return !subject_ids || std::ranges::all_of(tags, [this](const auto& tag) {
      return std::ranges::count(*subject_ids, tag) > 0;
    });
  }

  /// An erasure takes a tag off a shared record, which must not open it to more runs.
  bool may_read(const auto& record) const {
    return sees(record.subject_ids) && !(subject_ids && record.lost_a_tag);
  }
};

/// Throws `invalid_params` unless these can be the tags of one record.
inline void check_subject_ids(const std::vector<std::string>& ids) {
  constexpr std::size_t kMaxSubjects = 1000;
  constexpr std::size_t kMaxSubjectIdBytes = 256;
  if (ids.size() > kMaxSubjects)
    fail(ErrorKind::invalid_params, "a record has at most {} subjects", kMaxSubjects);
  if (std::ranges::any_of(ids, [](const auto& id) { return id.empty() || id.size() > kMaxSubjectIdBytes; })) {
    fail(ErrorKind::invalid_params, "a subject's id has 1 to {} bytes", kMaxSubjectIdBytes);
  }
}

/// `first`, then those of `second` that it lacks.
inline std::vector<std::string> united(std::vector<std::string> first,
                                       const std::vector<std::string>& second) {
  for (const std::string& id : second) {
    if (std::ranges::find(first, id) == first.end()) first.push_back(id);
  }
  return first;
}

/// A record's one `subject_id`, as AEP has it.
inline std::optional<std::string> first_subject(const std::vector<std::string>& ids) {
  return ids.empty() ? std::nullopt : std::optional(ids.front());
}

}  // namespace helix::actors
