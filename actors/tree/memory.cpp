#include "actors/tree/memory.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxMemoryNameBytes = 1024;
constexpr std::size_t kMaxMemoryValueBytes = 1 << 20;

std::optional<MemoryRecord> find_memory(const storage::Reader& rows, const std::string& root,
                                        std::string_view space, std::string_view key,
                                        const std::string& variant = {}) {
  return storage::find<MemoryRecord>(rows, "key", storage::memory_address(root + variant, space, key));
}

/// See `MemoryRecord::variant`.
std::string variant_for(const storage::Reader& rows, std::vector<std::string> subject_ids) {
  std::ranges::sort(subject_ids);
  return '#' + rows.blind(to_json(subject_ids).text());
}

/// Where a key's record may be, the most particular first.
std::vector<std::string> variants_for(const storage::Reader& rows, const MemoryRead& read,
                                      const Audience& reader) {
  const auto own = read.subject_id ? std::vector{*read.subject_id}
                                   : reader.subject_ids.value_or(std::vector<std::string>{});
  std::vector<std::string> variants;
  if (own.size() > 1) variants.push_back(variant_for(rows, own));
  for (const std::string& subject : own) variants.push_back(variant_for(rows, {subject}));
  variants.emplace_back();
  variants.push_back(variant_for(rows, {}));
  return variants;
}

}  // namespace

void MemoryWrite::validate() const {
  if (space.empty() || key.empty() || std::max(space.size(), key.size()) > kMaxMemoryNameBytes) {
    fail(ErrorKind::invalid_params, "namespace and key must each have 1 to {} bytes", kMaxMemoryNameBytes);
  }
  if (value.text().size() > kMaxMemoryValueBytes) {
    fail(ErrorKind::invalid_params, "value has {} bytes; the limit is {}", value.text().size(),
         kMaxMemoryValueBytes);
  }
  if (ttl_seconds && *ttl_seconds < 1) fail(ErrorKind::invalid_params, "ttl_seconds must be at least 1");
  if (subject_id) check_subject_ids({*subject_id});
}

storage::Query memory_query(const storage::Reader& rows, const std::string& root,
                            const std::optional<std::string>& space) {
  return {"space", space ? root + '/' + rows.blind(*space) : root};
}

bool is_about(const MemoryRecord& record, const std::optional<std::string>& subject_id) {
  return !subject_id || std::ranges::count(record.subject_ids, *subject_id) > 0;
}

MemoryRecord write_memory(Tree& tree, MemoryWrite write, const std::string& agent_id,
                          const std::vector<std::string>& writer_subjects, const Audience& writer) {
  std::vector<std::string> tags = write.subject_id ? std::vector{*write.subject_id} : writer_subjects;
  // Naming another subject must not hand them what the writer knows of its own.
  if (!writer.sees(tags)) tags = united(std::move(tags), writer_subjects);
  auto before = find_memory(tree.rows(), tree.stream(), write.space, write.key);
  std::optional<std::string> variant;
  if (!before || !std::ranges::is_permutation(before->subject_ids, tags)) {
    const std::string own = variant_for(tree.rows(), tags);
    auto earlier = find_memory(tree.rows(), tree.stream(), write.space, write.key, own);
    if (earlier || (before && writer.subject_ids)) {
      before = std::move(earlier);
      variant = own;
    }
  }
  MemoryRecord record{.id = before ? before->id : tree.new_id("mem"),
                      .tree_root_id = tree.stream(),
                      .space = std::move(write.space),
                      .key = std::move(write.key),
                      .value = std::move(write.value),
                      .created_by_agent_id = agent_id,
                      .created_at = before ? before->created_at : tree.now(),
                      .subject_ids = std::move(tags),
                      .ttl_seconds = write.ttl_seconds,
                      .variant = std::move(variant)};
  record.subject_id = first_subject(record.subject_ids);
  if (write.ttl_seconds) record.expires_at = tree.now() + std::chrono::seconds(*write.ttl_seconds);
  tree.save(kMemoryWritten, record, before ? &*before : nullptr);
  return record;
}

storage::Page<MemoryRecord> read_memory(const storage::Reader& rows, const std::string& root,
                                        const MemoryRead& read, Time now, const Audience& reader) {
  const auto wanted = [&](const MemoryRecord& record) {
    return !record.is_expired(now) && reader.may_read(record) && is_about(record, read.subject_id);
  };
  if (!read.key)
    return storage::read_page<MemoryRecord>(rows, memory_query(rows, root, read.space), read, wanted);
  for (const std::string& variant : variants_for(rows, read, reader)) {
    if (auto record = find_memory(rows, root, read.space, *read.key, variant); record && wanted(*record))
      return {.items = {std::move(*record)}};
  }
  return {};
}

std::size_t delete_memory(Tree& tree, const MemoryFilter& filter, const Audience& caller) {
  std::vector<MemoryRecord> records;
  if (filter.id) {
    auto one = storage::get<MemoryRecord>(tree.rows(), *filter.id);
    if (one && one->tree_root_id != tree.stream())
      fail(ErrorKind::tree_boundary_violation, "{} belongs to another tree", one->id);
    if (one) records.push_back(std::move(*one));
  } else if (filter.space && filter.key && caller.subject_ids) {
    const MemoryRead read{{}, *filter.space, filter.key, filter.subject_id};
    records = read_memory(tree.rows(), tree.stream(), read, tree.now(), caller).items;
  } else {
    records =
        storage::select<MemoryRecord>(tree.rows(), memory_query(tree.rows(), tree.stream(), filter.space));
  }
  std::size_t deleted = 0;
  for (const MemoryRecord& record : records) {
    if (!caller.may_read(record) || !is_about(record, filter.subject_id) ||
        filter.key.value_or(record.key) != record.key ||
        (filter.id && filter.space.value_or(record.space) != record.space))
      continue;
    tree.remove(kMemoryDeleted, record);
    if (!record.is_expired(tree.now())) ++deleted;
  }
  return deleted;
}

}  // namespace helix::actors
