#pragma once

#include "actors/journal/ledger.hpp"

namespace helix::actors {

/// The subject as registered, or as it stands if it has only been used as a tag; none if it is unknown.
std::optional<Subject> find_subject(const storage::Reader& rows, const std::string& subject_id);

/// Throws `subject_not_found`.
Subject require_subject(const storage::Reader& rows, const std::string& subject_id);

/// The record of a subject that is not yet stored.
Subject new_subject(const storage::Reader& rows, const std::string& subject_id, Time now);

}  // namespace helix::actors
