#pragma once

/// What an erasure does inside each stream's owner.

#include <set>

#include "actors/run/run_core.hpp"
#include "actors/subjects/manifest.hpp"

namespace helix::actors {

/// Erases the content of an ended run's events and holds. A run that is tagged with the subject is redacted
/// or deleted; one that only saw the subject's records keeps its goal, unless another run wrote that.
void erase_run(RunCore& run, const Erasure& erasure);

/// Erases the subject's records in a tree, and every version of them in its stream. `results` are further
/// records of this tree to erase.
void erase_tree(Tree& tree, const Erasure& erasure, const std::set<std::string>& results);

/// Erases what was registered under an id, which itself stays.
void erase_registration(Ledger& catalog, const Erasure& erasure, const std::string& subject_id);

/// What the node signs in `content.erased`; `head` is the stream's before that event.
std::string erasure_statement(std::string_view stream, const storage::Head& head,
                              const ContentErased& erased);

}  // namespace helix::actors
