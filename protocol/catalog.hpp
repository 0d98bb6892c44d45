#pragma once

/// Providers and data subjects, which all trees share.

#include "protocol/base/fields.hpp"
#include "protocol/model.hpp"

namespace helix {

/// A provider as callers see it.
struct ProviderView {
  std::string id;
  std::string name;
  ProviderKind kind = ProviderKind::openai_compat;
  std::string api_key_hint;
  Time created_at;
  Time updated_at;
  std::optional<std::string> base_url;
  std::optional<std::string> default_model;
  std::optional<Price> usd_per_mtok;
  std::optional<Time> last_tested_at;
  std::optional<std::string> last_test_status;

  HELIX_FIELDS(id, name, kind, api_key_hint, created_at, updated_at, base_url, default_model, usd_per_mtok,
               last_tested_at, last_test_status)
};

/// A provider registered over HTTP.
struct StoredProvider : ProviderView {
  std::string sealed_key;
  std::optional<std::string> sealed_url;  ///< the whole of a `base_url` that is shown masked
  bool masks_key = true;                  ///< false for a caller's key that could be ordinary text
  bool public_only = false;               ///< a key other than the owner's chose its address

  HELIX_FIELDS(INHERITED(ProviderView), sealed_key, sealed_url, masks_key, public_only)
};

struct Subject {
  std::string id;  ///< made from `subject_id` by a keyed hash, as that may itself be personal
  std::string subject_id;
  Json metadata = Json::empty_object();
  bool legal_hold = false;
  Time created_at;
  Time updated_at;

  HELIX_FIELDS(id, subject_id, metadata, legal_hold, created_at, updated_at)
};

enum class EraseMode { redact, hard_delete };
constexpr auto enum_names(EraseMode) { return names("redact", "hard_delete"); }

/// The log of one erasure. One with no manifest was interrupted, and is finished at the next start.
struct Erasure {
  std::string id;
  std::string subject_id;
  EraseMode mode = EraseMode::redact;
  std::string requested_by;
  Json manifest;

  HELIX_FIELDS(id, subject_id, mode, requested_by, manifest)
};

/// A copy of the data folder, which no later erasure reaches.
struct Backup {
  std::string id;
  std::string folder;
  Time created_at;

  HELIX_FIELDS(id, folder, created_at)
};

}  // namespace helix
