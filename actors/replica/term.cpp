#include "actors/replica/term.hpp"

#include "actors/replica/replica_rows.hpp"

namespace helix::actors {
namespace {

constexpr std::chrono::seconds kLongestDoubt{3};
constexpr std::chrono::seconds kLongestAppend{10};
constexpr Millis kAppendRetryPause{30};

[[noreturn]] void leave_unconfirmed(std::string_view why) {
  fail(ErrorKind::outcome_unknown, "no quorum confirmed the write, which may yet take effect ({})", why);
}

}  // namespace

Term::Term(SharedLog& log, storage::Store& store, LargeBatches& annexes, std::unique_ptr<Lease> lease,
           std::int64_t number, Mark mark)
    : log_(log),
      store_(store),
      annexes_(annexes),
      lease_(std::move(lease)),
      number_(number),
      mark_(std::move(mark)),
      position_(mark_.position),
      synced_bytes_(mark_.bytes) {}

bool Term::is_lost() const { return Lease::Clock::now() > lease_->sure_until() + kLongestDoubt; }

void Term::write(const storage::Changes& rows) {
  persist([this] {
    if (mark_.bytes - synced_bytes_ > kMaxLogBytes)
      fail(ErrorKind::internal, "the other replicas are too far behind");
  });
  std::string entry;
  persist([&] { entry = seal_entry(rows, mark_, annexes_); });
  std::optional<std::int64_t> revision;
  persist([&] { revision = log_.append(number_, mark_.position, entry, last_revision_); });
  if (!revision) leave_unconfirmed("this node no longer leads");
  last_revision_ = *revision;
  position_ = mark_.position;
  // A leader that froze meanwhile must not wake to begin what its successor has already written off.
  persist([this] {
    if (!is_sure()) fail(ErrorKind::internal, "the leader's lease has run out");
  });
  // etcd has synced them.
  if (const auto stored = try_result([&] { store_.write_unsynced(rows, {mark_row(mark_)}); }); !stored.ok()) {
    fail(ErrorKind::outcome_unknown, "the write takes effect under the next leader, as this one failed ({})",
         stored.error().what());
  }
}

void Term::persist(const std::function<void()>& work) const {
  for (const auto deadline = Lease::Clock::now() + kLongestAppend;;
       std::this_thread::sleep_for(kAppendRetryPause)) {
    const auto outcome = try_result(work);
    if (outcome.ok()) return;
    if (is_lost() || Lease::Clock::now() > deadline) leave_unconfirmed(outcome.error().what());
  }
}

}  // namespace helix::actors
