#pragma once

/// What an erasure does inside each stream's owner.

#include "actors/tree/ledger.hpp"
#include "actors/tree/manifest.hpp"

namespace helix::actors {

using Pick = std::function<bool(const Event&)>;

/// Blanks events, and gives the signed event that says so; none if there was nothing to blank.
std::optional<ContentErased> blank(Transaction& transaction, const std::string& stream,
                                   const storage::Head& head, const Erasure& erasure, const Pick& pick);

/// Removes an artifact and its bytes.
void delete_artifact(Tree& tree, const Artifact& artifact);

/// Erases what was registered under an id, which itself stays.
void erase_registration(Ledger& catalog, const Erasure& erasure, const std::string& subject_id);

}  // namespace helix::actors
