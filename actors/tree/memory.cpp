#include "actors/tree/memory.hpp"

#include "actors/tree/subject_ids.hpp"
#include "protocol/base/ids.hpp"
#include "storage/journal.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxMemoryNameBytes = 1024;
constexpr std::size_t kMaxMemoryValueBytes = 1 << 20;
constexpr std::size_t kMaxSweptAtOnce = 10'000;

std::optional<MemoryRecord> find_memory(const storage::Reader& rows, std::string_view root,
                                        std::string_view space, std::string_view key) {
  return storage::find<MemoryRecord>(rows, "key", storage::memory_address(root, space, key));
}

}  // namespace

void MemoryWrite::validate() const {
  if (space.empty() || key.empty() || std::max(space.size(), key.size()) > kMaxMemoryNameBytes) {
    fail(Code::invalid_params, "namespace and key must each have 1 to {} bytes", kMaxMemoryNameBytes);
  }
  if (value.text().size() > kMaxMemoryValueBytes) {
    fail(Code::invalid_params, "value has {} bytes; the limit is {}", value.text().size(),
         kMaxMemoryValueBytes);
  }
  if (ttl_seconds && *ttl_seconds < 1) fail(Code::invalid_params, "ttl_seconds must be at least 1");
  if (subject_id) check_subject_ids({*subject_id});
}

storage::Query memory_query(const storage::Reader& rows, const std::string& root,
                            const std::optional<std::string>& space) {
  return {"space", space ? root + '/' + rows.blind(*space) : root};
}

MemoryRecord write_memory(Tree& tree, MemoryWrite write, const std::string& agent_id,
                          const std::vector<std::string>& writer_subjects) {
  const auto before = find_memory(tree.rows(), tree.stream(), write.space, write.key);
  MemoryRecord record{.id = before ? before->id : new_id("mem"),
                      .tree_root_id = tree.stream(),
                      .space = std::move(write.space),
                      .key = std::move(write.key),
                      .value = std::move(write.value),
                      .created_by_agent_id = agent_id,
                      .created_at = before ? before->created_at : tree.now(),
                      .subject_ids = write.subject_id ? std::vector{*write.subject_id} : writer_subjects,
                      .ttl_seconds = write.ttl_seconds};
  record.subject_id = first_subject(record.subject_ids);
  if (write.ttl_seconds) record.expires_at = tree.now() + std::chrono::seconds(*write.ttl_seconds);
  tree.save(kMemoryWritten, record, before ? &*before : nullptr);
  return record;
}

Page<MemoryRecord> read_memory(const storage::Reader& rows, const std::string& root, const MemoryRead& read,
                               Time now) {
  const auto fresh = [now](const MemoryRecord& record) { return !record.is_expired(now); };
  if (!read.key) return read_page<MemoryRecord>(rows, memory_query(rows, root, read.space), read, fresh);
  Page<MemoryRecord> page;
  if (auto record = find_memory(rows, root, read.space, *read.key); record && fresh(*record)) {
    page.items.push_back(std::move(*record));
  }
  return page;
}

std::size_t delete_memory(Tree& tree, const MemoryFilter& filter) {
  std::vector<MemoryRecord> records;
  if (filter.id || (filter.space && filter.key)) {
    auto one = filter.id ? storage::get<MemoryRecord>(tree.rows(), *filter.id)
                         : find_memory(tree.rows(), tree.stream(), *filter.space, *filter.key);
    if (one && one->tree_root_id != tree.stream())
      fail(Code::tree_boundary_violation, "{} belongs to another tree", one->id);
    if (one) records.push_back(std::move(*one));
  } else {
    records =
        storage::select<MemoryRecord>(tree.rows(), memory_query(tree.rows(), tree.stream(), filter.space));
  }
  std::size_t deleted = 0;
  for (const MemoryRecord& record : records) {
    const bool other_subject =
        filter.subject_id && std::ranges::count(record.subject_ids, *filter.subject_id) == 0;
    if (!filter.id && (other_subject || filter.key.value_or(record.key) != record.key)) continue;
    tree.remove(kMemoryDeleted, record);
    if (!record.is_expired(tree.now())) ++deleted;
  }
  return deleted;
}

void sweep_memory(Services& services) {
  const storage::Reader& rows = services.journal->durable();
  std::map<std::string, std::vector<std::string>> expired;
  std::size_t count = 0;
  storage::scan_times<MemoryRecord>(rows, "expiry", Time{}, now(), [&](Time, std::string_view id) {
    if (const auto record = storage::get<MemoryRecord>(rows, id))
      expired[record->tree_root_id].push_back(record->id);
    return ++count < kMaxSweptAtOnce;
  });
  for (auto& [root, ids] : expired) {
    const auto sweep = [ids = std::move(ids)](Tree& tree) {
      for (const std::string& id : ids) {
        const auto record = storage::get<MemoryRecord>(tree.rows(), id);
        if (record && record->is_expired(tree.now())) tree.remove(kMemoryDeleted, *record);
      }
      return Json{};
    };
    transact(services, root, sweep, {});
  }
}

}  // namespace helix::actors
