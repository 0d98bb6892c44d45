#pragma once

/// What the agents of one tree share or leave behind.

#include "protocol/base/fields.hpp"

namespace helix {

struct MemoryRecord {
  std::string id;
  std::string tree_root_id;
  std::string space;  ///< `namespace` on the wire
  std::string key;
  Json value;
  std::string created_by_agent_id;
  Time created_at;
  Json embedding;  ///< always null: search is lexical
  std::optional<std::string> subject_id;
  std::vector<std::string> subject_ids;
  std::optional<int> ttl_seconds;
  std::optional<Time> expires_at;
  /// Once redacted: keyed hashes of the namespace and the address that it had, by which it is still found.
  std::optional<std::vector<std::string>> tombstone;
  /// Set when a record about other subjects already had its namespace and key: a keyed hash of its own.
  std::optional<std::string> variant;
  bool lost_a_tag = false;  ///< it is about an erased subject too, and is kept for the others' sake

  bool is_expired(Time at) const { return expires_at && *expires_at <= at; }

  HELIX_FIELDS(id, tree_root_id, RENAMED("namespace", space), key, value, created_by_agent_id, created_at,
               embedding, subject_id, subject_ids, ttl_seconds, expires_at, tombstone, variant, lost_a_tag)
};

struct Message {
  std::string id;
  std::string from_agent_id;  ///< `key:<name>` for one sent over AEP
  std::string to_agent_id;
  std::string tree_root_id;
  Json body;
  Time sent_at;
  std::optional<Time> delivered_at;
  std::optional<Time> read_at;
  std::vector<std::string> subject_ids;
  std::optional<std::string> run_id;  ///< the one run that may read it; absent for any of the agent's
  bool lost_a_tag = false;            ///< see `MemoryRecord`

  HELIX_FIELDS(id, from_agent_id, to_agent_id, tree_root_id, body, sent_at, delivered_at, read_at, run_id,
               subject_ids, lost_a_tag)
};

struct Artifact {
  struct Author {
    std::string agent_id;
    std::string run_id;

    HELIX_FIELDS(agent_id, run_id)
  };

  std::string id;
  std::string name;
  std::string mime_type;
  std::size_t size_bytes = 0;
  std::string sha256;
  Time created_at;
  Author created_by;
  std::string run_id;
  std::string tree_root_id;
  std::optional<std::string> subject_id;
  std::vector<std::string> subject_ids;
  Json metadata = Json::empty_object();

  HELIX_FIELDS(id, name, mime_type, size_bytes, sha256, created_at, created_by, run_id, tree_root_id,
               subject_id, subject_ids, metadata)
};

}  // namespace helix
