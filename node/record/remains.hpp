#pragma once

#include <set>

#include "node/vocabulary.hpp"
#include "protocol/messages/catalog.hpp"
#include "storage/schema.hpp"

namespace helix::node {

/// What a run has left outside its own stream, without the subject's tag.
struct Remains {
  bool is_mission = false;
  std::set<std::string> to_erase;  ///< records of its tree that only repeat its events
  std::vector<Retained> retained;
};

/// Reads an ended run's events, so it must come before they are erased. Afterwards it finds less.
Remains remains_of(const storage::Reader& rows, const std::string& run_id, const std::string& subject_id);

}  // namespace helix::node
