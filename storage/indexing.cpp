#include "storage/indexing.hpp"

#include "storage/schema.hpp"

namespace helix::storage {
namespace {

constexpr std::size_t kEntriesAtOnce = 20'000;

template <class T>
void complete_indexes_of(Store& store) {
  Changes entries;
  // Newest first, so that the newest record has a unique entry which several claim.
  scan<T>(store, {}, [&](T& record) {
    for (std::string& key : detail::index_keys(store, &record)) {
      if (!store.get(key)) entries.emplace(std::move(key), record.id);
    }
    if (entries.size() >= kEntriesAtOnce) store.write(std::exchange(entries, {}));
    return true;
  });
  if (!entries.empty()) store.write(entries);
}

}  // namespace

void complete_indexes(Store& store) {
#define HELIX_COMPLETE(Type, name) complete_indexes_of<Type>(store);
  HELIX_TABLES(HELIX_COMPLETE)
#undef HELIX_COMPLETE
}

}  // namespace helix::storage
