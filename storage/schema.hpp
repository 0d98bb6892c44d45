#pragma once

/// The tables of AEP's resources, and what each is indexed by.

#include "protocol/access.hpp"
#include "protocol/agent.hpp"
#include "protocol/catalog.hpp"
#include "protocol/hold.hpp"
#include "protocol/run.hpp"
#include "protocol/tree_records.hpp"
#include "storage/reader.hpp"
#include "storage/table.hpp"

namespace helix::storage {

/// Applies `EACH` to every record type and the name of its table.
#define HELIX_TABLES(EACH)                   \
  EACH(Agent, "agent")                       \
  EACH(AgentCredentials, "credentials")      \
  EACH(PromptHistoryEntry, "prompt_history") \
  EACH(PromptChange, "prompt_change")        \
  EACH(Run, "run")                           \
  EACH(Account, "account")                   \
  EACH(Signal, "signal")                     \
  EACH(Hold, "hold")                         \
  EACH(MemoryRecord, "memory")               \
  EACH(Message, "message")                   \
  EACH(Artifact, "artifact")                 \
  EACH(Key, "key")                           \
  EACH(Session, "session")                   \
  EACH(StoredProvider, "provider")           \
  EACH(Subject, "subject")                   \
  EACH(Erasure, "erasure")                   \
  EACH(Backup, "backup")

#define HELIX_TABLE(Type, name)                             \
  template <>                                               \
  struct Table<Type> {                                      \
    static constexpr std::string_view kName = name;         \
    static void index(const Type& record, IndexKeys& keys); \
  };
HELIX_TABLES(HELIX_TABLE)
#undef HELIX_TABLE

/// The value that names one namespace of a tree's memory, and with `key`, one record in it.
std::string memory_address(std::string_view root, std::string_view space, std::string_view key = {});

/// What a record is filed under: see `MemoryRecord::tombstone`.
std::vector<std::string> memory_hashes(const Reader& rows, const MemoryRecord& record);

/// The key and those above it, ending with the one that the owner made. Empty unless all of them work.
std::vector<Key> working_chain(const Reader& rows, const Key& key, Time now);

/// When the next of an agent's other runs wakes, given the one that was to wake first; none if no other
/// sleeps until a set time.
std::optional<Time> next_wake_after(const Reader& rows, const Run& first);

/// A mission of which no node may keep anything. It stays for good, since a node may be away for any time.
struct ErasedMission {
  std::string id;       ///< the run's
  std::string subject;  ///< the keyed hash of the erased subject's id

  HELIX_FIELDS(id, subject)
};

template <>
struct Table<ErasedMission> {
  static constexpr std::string_view kName = "erased_mission";
  static void index(const ErasedMission& mission, IndexKeys& keys) { keys.add("subject", mission.subject); }
};

inline std::vector<std::string> erased_missions(const Reader& rows, const Query& query = {}) {
  std::vector<std::string> ids;
  for (ErasedMission& mission : select<ErasedMission>(rows, query)) ids.push_back(std::move(mission.id));
  return ids;
}

}  // namespace helix::storage
