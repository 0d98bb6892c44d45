#pragma once

#include <algorithm>

#include "protocol/agent.hpp"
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

}  // namespace helix::actors
