#pragma once

/// The tables of AEP's resources, and what each is indexed by.

#include "protocol/access.hpp"
#include "protocol/agent.hpp"
#include "protocol/catalog.hpp"
#include "protocol/hold.hpp"
#include "protocol/run.hpp"
#include "protocol/tree_records.hpp"
#include "storage/table.hpp"

namespace helix::storage {

#define HELIX_TABLE(Type, name)                             \
  template <>                                               \
  struct Table<Type> {                                      \
    static constexpr std::string_view kName = name;         \
    static void index(const Type& record, IndexKeys& keys); \
  }

HELIX_TABLE(Agent, "agent");
HELIX_TABLE(AgentCredentials, "credentials");
HELIX_TABLE(PromptHistoryEntry, "prompt_history");
HELIX_TABLE(PromptChange, "prompt_change");
HELIX_TABLE(Run, "run");
HELIX_TABLE(Account, "account");
HELIX_TABLE(Signal, "signal");
HELIX_TABLE(Hold, "hold");
HELIX_TABLE(MemoryRecord, "memory");
HELIX_TABLE(Message, "message");
HELIX_TABLE(Artifact, "artifact");
HELIX_TABLE(Key, "key");
HELIX_TABLE(Session, "session");
HELIX_TABLE(StoredProvider, "provider");
HELIX_TABLE(Subject, "subject");
HELIX_TABLE(Erasure, "erasure");
HELIX_TABLE(Backup, "backup");

/// The value that names one namespace of a tree's memory, and with `key`, one record in it.
std::string memory_address(std::string_view root, std::string_view space, std::string_view key = {});

/// What a record is filed under: see `MemoryRecord::tombstone`.
std::vector<std::string> memory_hashes(const Reader& rows, const MemoryRecord& record);

}  // namespace helix::storage
