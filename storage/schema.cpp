#include "storage/schema.hpp"

#include "storage/short_ids.hpp"

namespace helix::storage {

std::string memory_address(std::string_view root, std::string_view space, std::string_view key) {
  return fmt::format("{}/{}/{}{}", root, space.size(), space, key);
}

std::vector<std::string> memory_hashes(const Reader& rows, const MemoryRecord& record) {
  if (record.tombstone) return *record.tombstone;
  return {rows.blind(record.space),
          rows.blind(
              memory_address(record.tree_root_id + record.variant.value_or(""), record.space, record.key))};
}

void Table<Agent>::index(const Agent& record, IndexKeys& keys) {
  keys.add("root", record.root_agent_id);
  keys.add("state", name_of(record.lifecycle_state));
  if (record.parent_agent_id) keys.add("parent", *record.parent_agent_id);
  if (record.runner && record.runner->provider_id) keys.add("provider", *record.runner->provider_id);
  if (record.source_sha256) keys.add("configured", "");
  keys.add_subjects(record.subject_ids);
}

void Table<AgentCredentials>::index(const AgentCredentials& /*record*/, IndexKeys& /*keys*/) {}

void Table<PromptHistoryEntry>::index(const PromptHistoryEntry& record, IndexKeys& keys) {
  keys.add("agent", record.agent_id);
  keys.add_subjects(record.subject_ids);
}

void Table<PromptChange>::index(const PromptChange& record, IndexKeys& keys) {
  keys.add("agent", record.agent_id);
  if (record.pending) keys.add("pending", record.agent_id);
  keys.add_subjects(record.subject_ids);
}

void Table<Run>::index(const Run& record, IndexKeys& keys) {
  index_ending(record.id, keys);
  keys.add("agent", record.agent_id);
  keys.add("state", name_of(record.state));
  if (record.due_at) keys.add_time("due", *record.due_at);
  if (record.wake_at) keys.add_time("wake", *record.wake_at, record.agent_id);
  if (record.is_live()) keys.add("live", record.agent_id);
  for (const std::string& ancestor : record.ancestor_run_ids) keys.add("ancestor", ancestor);
  keys.add_subjects(record.subject_ids);
  keys.add_subjects(record.touched_subject_ids, "touched");
}

void Table<Account>::index(const Account& /*record*/, IndexKeys& /*keys*/) {}

void Table<Signal>::index(const Signal& /*record*/, IndexKeys& /*keys*/) {}

void Table<Hold>::index(const Hold& record, IndexKeys& keys) {
  index_ending(record.id, keys);
  keys.add("run", record.run_id);
  keys.add("state", name_of(record.state));
  keys.add("reviewer", keys.rows().blind(record.reviewer));
}

void Table<MemoryRecord>::index(const MemoryRecord& record, IndexKeys& keys) {
  const auto hashes = memory_hashes(keys.rows(), record);
  keys.add_unique_hash("key", hashes[1]);
  // Under the root first, so that one scan finds all of a tree's namespaces.
  keys.add("space", record.tree_root_id + '/' + hashes[0]);
  if (record.expires_at) keys.add_time("expiry", *record.expires_at);
  keys.add_subjects(record.subject_ids);
}

void Table<Message>::index(const Message& record, IndexKeys& keys) {
  keys.add("root", record.tree_root_id);
  keys.add("agent", record.to_agent_id);
  if (record.from_agent_id.starts_with("agt_")) keys.add("agent", record.from_agent_id);
  if (!record.read_at) keys.add("unread", record.to_agent_id);
  keys.add_subjects(record.subject_ids);
}

void Table<Artifact>::index(const Artifact& record, IndexKeys& keys) {
  index_ending(record.id, keys);
  keys.add("run", record.run_id);
  keys.add("agent", record.created_by.agent_id);
  keys.add_subjects(record.subject_ids);
}

void Table<Key>::index(const Key& record, IndexKeys& keys) {
  if (!record.token_sha256.empty()) keys.add_unique("token", record.token_sha256);
  if (record.expires_at) keys.add_time("expiry", *record.expires_at);
  keys.add("kind", name_of(record.kind));
  if (record.kind == KeyKind::key && !record.revoked_at) keys.add_unique("name", record.name);
}

void Table<Session>::index(const Session& /*record*/, IndexKeys& /*keys*/) {}

void Table<StoredProvider>::index(const StoredProvider& record, IndexKeys& keys) {
  keys.add_unique("name", record.name);
}

void Table<Subject>::index(const Subject& /*record*/, IndexKeys& /*keys*/) {}

void Table<Erasure>::index(const Erasure& record, IndexKeys& keys) {
  if (record.manifest.is_null()) keys.add("unfinished", "");
}

void Table<Backup>::index(const Backup& /*record*/, IndexKeys& /*keys*/) {}

std::vector<Key> working_chain(const Reader& rows, const Key& key, Time now) {
  std::vector<Key> chain;
  for (std::optional<Key> link = key; link; link = get<Key>(rows, chain.back().parent_id)) {
    if (link->revoked_at || (link->expires_at && *link->expires_at <= now)) break;
    chain.push_back(std::move(*link));
    if (chain.back().parent_id == kOwner) return chain;
  }
  return {};
}

/// RocksDB steps over deleted entries one by one, so both scans begin beyond the runs that have already
/// woken. Those that are due together wake in the order of their ids.
std::optional<Time> next_wake_after(const Reader& rows, const Run& first) {
  IndexKeys keys(rows, Table<Run>::kName, first.id);
  keys.add_time("wake", first.wake_at.value(), first.agent_id);
  const std::string own = std::move(keys).take().front();
  std::optional<Time> next;
  rows.scan({own + '\0', Range::prefix(own.substr(0, own.rfind('/') + 1)).upper}, [&](auto, auto) {
    next = first.wake_at;
    return false;
  });
  if (next) return next;
  scan_times<Run>(rows, "wake/" + first.agent_id, *first.wake_at, Time::max(), [&](Time wake, auto id) {
    if (id != first.id) next = wake;
    return !next;
  });
  return next;
}

}  // namespace helix::storage
