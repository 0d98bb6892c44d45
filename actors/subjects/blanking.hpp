#pragma once

/// What an erasure does inside each stream's owner.

#include <set>

#include "actors/run/run_core.hpp"
#include "actors/subjects/manifest.hpp"

namespace helix::actors {

/// Erases the content of an ended run's events and holds. A run that is tagged with the subject is redacted
/// or deleted; one that only saw the subject's records keeps its goal.
void erase_run(RunCore& run, const Erasure& erasure, Manifest& manifest);

/// Erases the subject's records in a tree, and every version of them in its stream. `results` are further
/// records of this tree to erase.
void erase_tree(Tree& tree, const Erasure& erasure, const std::set<std::string>& results, Manifest& manifest);

/// Erases what was registered about the subject. Its id stays.
void erase_registration(Ledger& catalog, const Erasure& erasure);

/// What the node signs in `content.erased`; `head` is the stream's before that event.
std::string erasure_statement(std::string_view stream, const storage::Head& head,
                              const ContentErased& erased);

}  // namespace helix::actors
