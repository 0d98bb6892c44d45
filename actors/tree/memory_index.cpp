#include "actors/tree/memory_index.hpp"

#include "actors/tree/memory.hpp"
#include "storage/streams.hpp"

namespace helix::actors {
namespace {

constexpr int kMaxSearchResults = 50;
constexpr std::size_t kMaxIndexedSpaces = 256;
constexpr std::size_t kMaxIndexedPostings = 16 << 20;

/// Every name, string and number in a value.
void add_words(JsonView value, std::string& text) {
  if (value.is_string()) text.append(value.view()) += ' ';
  if (value.is_number()) text.append(value.json().text()) += ' ';
  for (const JsonView item : value.items()) add_words(item, text);
  for (const auto& [name, member] : value.members()) {
    text.append(name) += ' ';
    add_words(member, text);
  }
}

void index_record(storage::Bm25Index& index, const MemoryRecord& record) {
  std::string text = record.key + ' ';
  add_words(JsonDoc(record.value), text);
  index.put(record.id, text);
}

}  // namespace

void MemorySearch::validate() const {
  if (k < 1 || k > kMaxSearchResults)
    fail(ErrorKind::invalid_params, "k must be from 1 to {}", kMaxSearchResults);
}

struct MemoryIndex::Space {
  std::mutex mutex;
  storage::Bm25Index index;
  std::optional<std::uint64_t> seq;  ///< the tree's last event that the index reflects
  std::atomic<std::size_t> postings = 0;
  std::uint64_t last_use = 0;  ///< under the outer mutex

  void refresh(const storage::Reader& rows, const std::string& root, const std::string& space) {
    if (!seq || index.is_mostly_stale()) {
      seq.reset();
      index = storage::Bm25Index();
      storage::scan<MemoryRecord>(rows, memory_query(rows, root, space), [this](const MemoryRecord& record) {
        index_record(index, record);
        return true;
      });
      seq = storage::read_head(rows, root).seq;
    }
    storage::read_events(rows, root, *seq, [&](const storage::SealedEvent& sealed) {
      const Event event = sealed.event();
      if (event.type() == kMemoryDeleted) index.remove(event.payload()["id"].string());
      if (event.type() == kMemoryWritten && event.payload()["record"]["namespace"].view() == space) {
        index_record(index, from_json<MemoryRecord>(event.payload()["record"]));
      }
      seq = event.seq();
      return true;
    });
    postings = index.postings();
  }
};

std::shared_ptr<MemoryIndex::Space> MemoryIndex::space_of(const std::string& address) {
  const std::lock_guard lock(mutex_);
  auto& entry = spaces_[address];
  if (!entry) entry = std::make_shared<Space>();
  auto space = entry;
  space->last_use = ++uses_;
  std::size_t postings = 0;
  for (const auto& [name, each] : spaces_) postings += each->postings;
  while (spaces_.size() > 1 && (spaces_.size() > kMaxIndexedSpaces || postings > kMaxIndexedPostings)) {
    const auto oldest =
        std::ranges::min_element(spaces_, {}, [](const auto& each) { return each.second->last_use; });
    postings -= std::min<std::size_t>(postings, oldest->second->postings);
    spaces_.erase(oldest);
  }
  return space;
}

std::vector<ScoredMemory> MemoryIndex::search(const std::string& root, const MemorySearch& search,
                                              const Audience& reader) {
  const auto space = space_of(storage::memory_address(root, search.space));
  const std::lock_guard lock(space->mutex);
  const auto rows = journal_.durable().snapshot();
  space->refresh(rows, root, search.space);
  std::vector<ScoredMemory> found;
  space->index.search(search.query, [&, time = clock_.now()](const std::string& id, double score) {
    auto record = storage::get<MemoryRecord>(rows, id);
    if (record && record->space == search.space && !record->is_expired(time) && reader.may_read(*record) &&
        is_about(*record, search.subject_id))
      found.push_back({std::move(*record), score});
    return std::ssize(found) < search.k;
  });
  return found;
}

void MemoryIndex::forget() {
  const std::lock_guard lock(mutex_);
  spaces_.clear();
}

}  // namespace helix::actors
