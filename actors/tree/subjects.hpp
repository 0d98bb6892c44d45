#pragma once

#include "actors/tree/ledger.hpp"

namespace helix::actors {

/// The subject as registered, or as it stands if it has only been used as a tag. Throws `subject_not_found`.
Subject require_subject(const storage::Reader& rows, const std::string& subject_id);

/// The record of a subject that is not yet stored.
Subject new_subject(const storage::Reader& rows, const std::string& subject_id, Time now);

/// Versions up to 0.2.0 registered an id that did not begin with `sub_` under a random one, and kept no note
/// of which was meant. This tells whether a registration may be such: its id is of Helix's making, and
/// nothing has used or confirmed it.
bool is_misplaced(const storage::Reader& rows, const Subject& subject);

/// A registration as callers see it.
Json subject_view(const storage::Reader& rows, Subject subject);

/// The misplaced registrations that may have been meant for this id.
std::vector<Subject> misplaced_from(const storage::Reader& rows, const std::string& subject_id);

/// Which subjects' data must be kept. One thread at a time may use it.
class LegalHolds {
 public:
  /// Finding the misplaced holds reads every subject, so whoever knows them passes them on.
  explicit LegalHolds(std::optional<std::vector<std::string>> misplaced = {})
      : misplaced_(std::move(misplaced)) {}

  const std::vector<std::string>& misplaced(const storage::Reader& rows);
  /// The ids whose holds cover this subject: its own, or else those of misplaced holds.
  std::vector<std::string> on(const storage::Reader& rows, const std::string& subject_id);
  bool cover_any(const storage::Reader& rows, const std::vector<std::string>& subject_ids);

 private:
  std::optional<std::vector<std::string>> misplaced_;
};

}  // namespace helix::actors
