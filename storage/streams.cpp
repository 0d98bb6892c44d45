#include "storage/streams.hpp"

namespace helix::storage {
namespace {

Range chunks_after(std::string_view stream, std::uint64_t after) {
  return {chunk_key(stream, after + 1), fmt::format("e/{}/\xff", stream)};
}

}  // namespace

Head read_head(const Reader& rows, std::string_view stream) {
  Range range = chunks_after(stream, 0);
  range.reverse = true;
  Head head;
  rows.scan(range, [&](std::string_view, std::string_view chunk) {
    head = chunk_head(chunk);
    return false;
  });
  return head;
}

void read_events(const Reader& rows, std::string_view stream, std::uint64_t after,
                 const std::function<bool(const SealedEvent&)>& visit) {
  rows.scan(chunks_after(stream, after), [&](std::string_view, std::string_view chunk) {
    for (const SealedEvent& event : chunk_events(chunk)) {
      if (event.seq <= after) continue;
      if (event.seq != ++after) fail(ErrorKind::internal, "the journal lacks event {} of {}", after, stream);
      if (!visit(event)) return false;
    }
    return true;
  });
}

bool has_events(const Reader& rows) {
  bool found = false;
  rows.scan(Range::prefix("e/"), [&](auto, auto) { return !(found = true); });
  return found;
}

std::set<std::string> stream_names(const Reader& rows) {
  std::set<std::string> names;
  rows.scan(Range::prefix("e/"), [&](std::string_view key, std::string_view) {
    names.emplace(key.substr(2, key.rfind('/') - 2));
    return true;
  });
  return names;
}

std::vector<std::string> stream_keys(const Reader& rows, std::string_view stream) {
  std::vector<std::string> keys;
  rows.scan(chunks_after(stream, 0), [&](std::string_view key, std::string_view) {
    keys.emplace_back(key);
    return true;
  });
  return keys;
}

std::vector<std::uint64_t> erase_content(Batch& batch, std::string_view stream,
                                         const std::function<bool(const Event&)>& pick) {
  std::vector<std::uint64_t> blanked;
  std::vector<std::pair<std::string, std::string>> rewritten;
  batch.scan(chunks_after(stream, 0), [&](std::string_view key, std::string_view chunk) {
    const std::size_t before = blanked.size();
    std::string erased = erase_in_chunk(chunk, [&](const Event& event) {
      if (!pick(event)) return false;
      blanked.push_back(event.seq());
      return true;
    });
    if (blanked.size() > before) rewritten.emplace_back(key, std::move(erased));
    return true;
  });
  for (auto& [key, chunk] : rewritten) batch.put(std::move(key), std::move(chunk));
  return blanked;
}

}  // namespace helix::storage
