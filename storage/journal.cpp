#include "storage/journal.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "protocol/base/text.hpp"
#include "storage/indexing.hpp"
#include "storage/row_keys.hpp"
#include "storage/streams.hpp"

namespace helix::storage {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxCachedHeads = 8192;
constexpr Millis kLongestGathering{5};

/// The commits that share one sync.
struct Group {
  Changes rows;
  std::vector<std::pair<std::string, Changes::const_iterator>> chunks;  ///< stream and row, in order
  std::vector<Done<>> waiting;
  bool announces_external_call = false;
};

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the library looks for this name
};

/// Checks that the store is ours to open, brings it to the present format, and returns the epoch that starts
/// now.
std::uint32_t begin_epoch(Store& store, const fs::path& folder) {
  const std::string format = std::to_string(kFormatVersion);
  const std::string found = store.get("meta/format").value_or(format);
  if (whole_number(found, "the journal's format") > kFormatVersion) {
    fail(ErrorKind::invalid_params, "{} has format {}, and this version reads format {}: upgrade Helix",
         folder.string(), found, format);
  }
  const std::string fingerprint = store.blind("");
  if (store.get("meta/secret").value_or(fingerprint) != fingerprint) {
    fail(ErrorKind::invalid_params, "{} was written with another node.key: restore that file",
         folder.string());
  }
  if (found != format) complete_indexes(store);
  const auto epoch =
      whole_number<std::uint32_t>(store.get(kEpochRow).value_or("0"), "the journal's epoch") + 1;
  store.write({{"meta/format", format}, {"meta/secret", fingerprint}, {kEpochRow, std::to_string(epoch)}});
  return epoch;
}

/// The log may hold a write that failed, and then a restart finds it.
Error in_doubt(const Error& failure) {
  return make_error(ErrorKind::outcome_unknown, "{}; look before you repeat the call", failure.what());
}

}  // namespace

struct Journal::Writer final : Reader {
  struct CachedHead {
    Head head;
    std::uint64_t group = 0;  ///< the last to append; the entry must stay until that is written
  };

  Store store;
  std::uint32_t epoch;
  const Listener listener;
  Replicator replicator;

  mutable std::mutex mutex;
  std::condition_variable work;
  Group queued;
  Group writing;  ///< changed only by the writer's thread, under the mutex
  std::uint64_t queued_number = 1;
  std::unordered_map<std::string, CachedHead, TextHash, std::equal_to<>> heads;
  std::optional<Error> failure;
  Totals totals;
  bool closing = false;
  std::size_t awaited = 0;  ///< commits that the next group should have, until `awaited_until`
  Clock::time_point awaited_until;
  std::thread thread;

  Writer(const fs::path& folder, const std::string& secret, Listener on_chunk)
      : store(folder, secret), epoch(begin_epoch(store, folder)), listener(std::move(on_chunk)) {}

  /// False once the journal is closing, and no commit waits.
  bool take_group() {
    std::unique_lock lock(mutex);
    while (!closing && !can_write()) {
      if (awaited == 0) {
        work.wait(lock);
      } else if (work.wait_until(lock, awaited_until) == std::cv_status::timeout) {
        awaited = 0;
      }
    }
    awaited = 0;
    if (!can_write()) return false;
    if (heads.size() > kMaxCachedHeads) {
      std::erase_if(heads, [this](const auto& entry) { return entry.second.group < queued_number; });
    }
    std::swap(writing, queued);
    ++queued_number;
    return true;
  }

  bool can_write() const {
    return writing.waiting.empty() && queued.waiting.size() >= std::max<std::size_t>(awaited, 1);
  }

  /// A replicated write costs much the same whatever its size, and busy runs commit again as soon as they are
  /// answered. So the next group waits for most of them, though no longer than this one took.
  void await_returns(std::size_t answered, Clock::duration took) {
    awaited = queued.waiting.size() + answered - (answered + 7) / 8;
    awaited_until = Clock::now() + std::min<Clock::duration>(took, kLongestGathering);
  }

  void write_here() {
    store.write(writing.rows);
    if (writing.announces_external_call) store.sync_progress();
  }

  void write_group() {
    const auto began = Clock::now();
    Result<> outcome = failure ? Result<>(*failure) : try_result([this] {
      if (writing.rows.empty()) return;
      replicator ? replicator(writing.rows) : write_here();
    });
    const auto took = Clock::now() - began;
    Group written;
    std::unique_lock lock(mutex);
    std::swap(written, writing);
    if (!outcome.ok() && !failure) {
      failure = outcome.error();
      if (!replicator) outcome = in_doubt(*failure);
    }
    totals.commits += written.waiting.size();
    totals.syncs += written.rows.empty() ? 0 : 1;
    totals.writing += took;
    if (replicator) await_returns(written.waiting.size(), took);
    lock.unlock();
    // Runs first: their next steps wait for this, and nothing waits for a subscriber.
    for (const Done<>& done : written.waiting) done(outcome);
    if (outcome.ok() && listener) {
      for (const auto& [stream, row] : written.chunks) listener(stream, *row->second);
    }
  }

  /// The lock is released while the disk is read.
  CachedHead& head_of(std::string_view stream, std::unique_lock<std::mutex>& lock) {
    for (;;) {
      if (const auto cached = heads.find(stream); cached != heads.end()) return cached->second;
      lock.unlock();
      Head head = read_head(store, stream);
      lock.lock();
      heads.try_emplace(std::string(stream), CachedHead{std::move(head), queued_number});
    }
  }

  std::optional<std::string> get(std::string_view key) const override {
    {
      const std::lock_guard lock(mutex);
      for (const Group* group : {&queued, &writing}) {
        if (const auto row = group->rows.find(key); row != group->rows.end()) return row->second;
      }
    }
    return store.get(key);
  }

  void scan(const Range& range, const RowVisitor& visit) const override {
    if (range.lower >= range.upper) return;
    Changes unwritten;
    {
      const std::lock_guard lock(mutex);
      for (const Group* group : {&queued, &writing}) {
        unwritten.insert(group->rows.lower_bound(range.lower), group->rows.lower_bound(range.upper));
      }
    }
    scan_with(unwritten, store, range, visit);
  }

  std::string blind(std::string_view text) const override { return store.blind(text); }

  /// Why the batch cannot be taken. If it can, the lock has been held since its heads were compared.
  std::optional<Error> refusal(const Batch& batch, std::unique_lock<std::mutex>& lock) {
    const auto uncached = [this](const ChunkWriter& chunk) { return !heads.contains(chunk.stream()); };
    while (std::ranges::any_of(batch.chunks_, uncached)) {
      for (const ChunkWriter& chunk : batch.chunks_) head_of(chunk.stream(), lock);
    }
    for (const ChunkWriter& chunk : batch.chunks_) {
      if (const auto seq = head_of(chunk.stream(), lock).head.seq; seq != chunk.base_seq()) {
        return make_error(ErrorKind::lifecycle_conflict, "{} is at event {}, not {}", chunk.stream(), seq,
                          chunk.base_seq());
      }
    }
    return failure;
  }
};

Journal::Journal(const fs::path& folder, const std::string& secret, Listener listener, Writing writing)
    : writer_(std::make_unique<Writer>(folder, secret, std::move(listener))) {
  if (writing == Writing::by_hand) return;
  writer_->thread = std::thread([&writer = *writer_] {
    pthread_setname_np(pthread_self(), "helix-journal");
    while (writer.take_group()) writer.write_group();
  });
}

bool Journal::write_waiting() {
  writer_->awaited = 0;
  if (!writer_->can_write() || !writer_->take_group()) return false;
  writer_->write_group();
  return true;
}

Journal::~Journal() { close(); }

void Journal::commit(Batch batch, Done<> done) {
  Writer& writer = *writer_;
  std::unique_lock lock(writer.mutex);
  if (const auto refusal = writer.refusal(batch, lock)) {
    lock.unlock();
    return done(*refusal);
  }
  if (writer.closing) return;
  Group& group = writer.queued;
  for (ChunkWriter& chunk : batch.chunks_) {
    writer.head_of(chunk.stream(), lock) = {chunk.head(), writer.queued_number};
    std::string key = chunk_key(chunk.stream(), chunk.head().seq);
    auto& [stream, row] = group.chunks.emplace_back(chunk.stream(), group.rows.end());
    row = group.rows.emplace(std::move(key), std::move(chunk).finish(writer.epoch)).first;
  }
  // What `merge` leaves behind are rows that the group already has, and of those the last write wins.
  group.rows.merge(batch.rows_);
  for (auto& [key, value] : batch.rows_) group.rows.find(key)->second = std::move(value);
  group.announces_external_call |= batch.announces_external_call_;
  group.waiting.push_back(std::move(done));
  const bool wanted = writer.can_write();
  lock.unlock();
  if (wanted) writer.work.notify_one();
}

void Journal::replicate_through(Replicator replicator, std::uint32_t epoch) {
  const std::lock_guard lock(writer_->mutex);
  writer_->replicator = std::move(replicator);
  writer_->epoch = epoch;
}

Store& Journal::store() { return writer_->store; }

const StoreView& Journal::durable() const { return writer_->store; }

const Reader& Journal::latest() const { return *writer_; }

Head Journal::head(std::string_view stream) {
  std::unique_lock lock(writer_->mutex);
  return writer_->head_of(stream, lock).head;
}

void Journal::note_new(const std::string& stream) {
  const std::lock_guard lock(writer_->mutex);
  writer_->heads.try_emplace(stream, Writer::CachedHead{{}, writer_->queued_number});
}

std::optional<Error> Journal::failure() const {
  const std::lock_guard lock(writer_->mutex);
  return writer_->failure;
}

void Journal::purge() { writer_->store.purge(); }

void Journal::checkpoint(const fs::path& folder) { writer_->store.checkpoint(folder); }

Journal::Totals Journal::totals() const {
  const std::lock_guard lock(writer_->mutex);
  return writer_->totals;
}

void Journal::close() {
  {
    const std::lock_guard lock(writer_->mutex);
    writer_->closing = true;
  }
  writer_->work.notify_one();
  if (writer_->thread.joinable()) writer_->thread.join();
}

}  // namespace helix::storage
