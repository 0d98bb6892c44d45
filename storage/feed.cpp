#include "storage/feed.hpp"

#include "protocol/base/text.hpp"
#include "protocol/events/run.hpp"
#include "storage/schema.hpp"
#include "storage/streams.hpp"

namespace helix::storage {

class Feed::Cursor final : public Subscription, public std::enable_shared_from_this<Cursor> {
 public:
  static constexpr std::size_t kWindowBytes = 128 << 10;

  Cursor(Feed& feed, std::string run_id, std::uint64_t after, bool aep_only)
      : feed_(feed),
        run_id_(std::move(run_id)),
        aep_only_(aep_only),
        window_{.seq = after},
        delivered_(after) {}

  ~Cursor() override {
    const std::lock_guard lock(feed_.mutex_);
    feed_.cursors_.erase(entry);
  }

  Cursors::iterator entry;

  void next(Done<Page> done) override {
    std::unique_lock lock(mutex_);
    waiting_ = std::move(done);
    proceed(lock);
  }

  void put_back() override {
    const std::lock_guard lock(mutex_);
    window_ = {.seq = page_began_};
    delivered_ = page_began_;
    live_ = false;
  }

  void on_end(std::function<void()> heard) override {
    const std::lock_guard lock(mutex_);
    on_end_ = std::move(heard);
  }

  void publish(const std::vector<SealedEvent>& events) {
    std::unique_lock lock(mutex_);
    published_ = events.back().seq;
    if (!live_) return;
    for (const auto& event : events) {
      if (event.seq <= window_.seq) continue;
      // What does not fit is read from the journal when the subscriber is ready for it.
      live_ = window_.frames.size() + event.wire.size() <= kWindowBytes;
      if (!live_) break;
      add(window_, event.event());
    }
    if (waiting_) return proceed(lock);
    if (!window_.ended || !on_end_) return;
    const auto heard = std::exchange(on_end_, {});
    lock.unlock();
    heard();
  }

  void fail(const Error& error) {
    std::unique_lock lock(mutex_);
    const auto done = std::exchange(waiting_, {});
    lock.unlock();
    if (done) done(error);
  }

 private:
  struct Window {
    std::uint64_t seq = 0;  ///< of the last event taken in
    std::string frames;
    bool ended = false;
  };

  void add(Window& window, const Event& event) const {
    window.seq = event.seq();
    if (event.type() == RunEnded::kType) window.ended = true;
    if (aep_only_ && !is_aep_event(event.type())) return;
    window.frames.append("id: ").append(event.id()).append("\nevent: ").append(event.type());
    window.frames.append("\ndata: ").append(event.wire()).append("\n\n");
  }

  /// For a subscriber that waits.
  void proceed(std::unique_lock<std::mutex>& lock) {
    if (live_ || !window_.frames.empty()) return deliver(lock);
    lock.unlock();
    feed_.readers_.post("subscribers", [self = shared_from_this()] {
      if (const auto read = try_result([&] { self->catch_up(); }); !read.ok()) self->fail(read.error());
    });
  }

  /// Runs only while the cursor is not live, so nothing else moves the window.
  void catch_up() {
    for (;;) {
      const auto rows = feed_.journal_.durable().snapshot();
      Window read{.seq = window_.seq, .ended = !require<Run>(rows, run_id_).is_live()};
      read_events(rows, run_id_, read.seq, [&](const SealedEvent& event) {
        add(read, event.event());
        return read.frames.size() < kWindowBytes;
      });
      std::unique_lock lock(mutex_);
      window_ = std::move(read);
      live_ = window_.frames.size() < kWindowBytes && published_ <= window_.seq;
      if (live_ || !window_.frames.empty()) return deliver(lock);
    }
  }

  void deliver(std::unique_lock<std::mutex>& lock) {
    const bool last = live_ && window_.ended;
    if (!waiting_ || (window_.frames.empty() && !last)) return;
    page_began_ = std::exchange(delivered_, window_.seq);
    Page page{std::exchange(window_.frames, {}), last};
    const auto done = std::exchange(waiting_, {});
    lock.unlock();
    done(std::move(page));
  }

  Feed& feed_;
  const std::string run_id_;
  const bool aep_only_;

  std::mutex mutex_;
  Window window_;
  std::uint64_t delivered_;       ///< the last event of the last page
  std::uint64_t page_began_ = 0;  ///< the event before that page
  std::uint64_t published_ = 0;
  bool live_ = false;  ///< the window reaches the end of the stream
  Done<Page> waiting_;
  std::function<void()> on_end_;
};

std::shared_ptr<Subscription> Feed::subscribe(const std::string& run_id, std::string_view since,
                                              bool aep_only) {
  const Reader& rows = journal_.durable();
  require<Run>(rows, run_id);
  const auto after = since.empty() ? 0 : event_seq(run_id, since);
  if (!after || (*after > 0 && *after > read_head(rows, run_id).seq)) {
    fail(ErrorKind::invalid_params, "\"{}\" is not an event of {}", clip(since, 80), run_id);
  }
  auto cursor = std::make_shared<Cursor>(*this, run_id, *after, aep_only);
  const std::lock_guard lock(mutex_);
  cursor->entry = cursors_.emplace(run_id, cursor);
  return cursor;
}

std::vector<std::shared_ptr<Feed::Cursor>> Feed::cursors_of(std::optional<std::string_view> stream) const {
  std::vector<std::shared_ptr<Cursor>> found;
  const std::lock_guard lock(mutex_);
  auto [entry, end] = stream ? cursors_.equal_range(*stream) : std::pair(cursors_.begin(), cursors_.end());
  for (; entry != end; ++entry) {
    if (auto cursor = entry->second.lock()) found.push_back(std::move(cursor));
  }
  return found;
}

void Feed::publish(std::string_view stream, std::string_view chunk) {
  const auto cursors = cursors_of(stream);
  if (cursors.empty()) return;
  const auto events = chunk_events(chunk);
  for (const auto& cursor : cursors) cursor->publish(events);
}

void Feed::fail_all(const Error& error) {
  for (const auto& cursor : cursors_of(std::nullopt)) cursor->fail(error);
}

bool Feed::has_subscribers() const {
  const std::lock_guard lock(mutex_);
  return !cursors_.empty();
}

}  // namespace helix::storage
