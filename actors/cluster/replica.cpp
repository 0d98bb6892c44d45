#include "actors/cluster/replica.hpp"

#include "actors/cluster/certificate.hpp"
#include "actors/cluster/copies.hpp"
#include "actors/cluster/replica_rows.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"

namespace helix::actors {
namespace {

constexpr Millis kStepPause{100};
constexpr Millis kReportInterval{500};
constexpr Millis kTrimInterval{2000};
constexpr Millis kProbeInterval{1500};
/// Long enough for a replica to start its process again.
constexpr Millis kLongestWithoutQuorum{1000};
constexpr std::chrono::seconds kLongestStuck{3};
constexpr std::int64_t kBytesAtOnce = 4 << 20;
constexpr std::int64_t kMaxEntriesAtOnce = 128;

}  // namespace

Replica::Replica(Services& services, const config::ClusterConfig& config, std::string name, Links& mesh,
                 Problems& problems, NodeHooks hooks)
    : services_(services),
      store_(services.journal->store()),
      name_(std::move(name)),
      mesh_(mesh),
      problems_(problems),
      hooks_(std::move(hooks)),
      etcd_(config.etcd, etcd_access(config.etcd_certs)),
      log_(etcd_, config.etcd_prefix),
      parcels_(mesh, services.data->path(), "journal"),
      annexes_(services.data->path(), mesh, parcels_, [this] { return joined_replicas(roster()); }),
      purge_begun_(stored_number(store_, kPurgedRow)) {
  if (const auto mark = stored_mark(store_); mark && mark->position > 0) {
    mark_ = mark;
    journal_ = mark->journal;
  }
  serve_copies(services_, mesh_, parcels_, files_);
  mesh_.watch([this](const Peer& /*peer*/, bool /*linked*/) { note_roster(roster()); });
}

void Replica::start() {
  std::thread([this] { keep_probing(); }).detach();
  std::thread([this] {
    pthread_setname_np(pthread_self(), "helix-replica");
    for (Next next = Next::go_on; next != Next::end;) {
      if (next == Next::pause) std::this_thread::sleep_for(kStepPause);
      const auto stepped = attempt([this] { return step(); });
      next = stepped.ok() ? stepped.value() : Next::pause;
      if (stepped.ok()) continue;
      // What is wrong with the set-up stays wrong.
      if (stepped.error().code() == Code::invalid_params) return hooks_.quit(stepped.error());
      problems_.note(kReplicaSubject, stepped.error().what());
    }
  }).detach();
}

Replica::Next Replica::step() {
  purge_if_asked();
  const Next next = term_ ? lead() : mark_ ? follow() : join();
  problems_.clear(kReplicaSubject);
  return next;
}

Replica::Next Replica::follow() {
  // Those that had an annex may have gone since, leaving others that have only its rows.
  if (stuck_since_ && now() - *stuck_since_ > kLongestStuck) {
    stuck_since_.reset();
    return copy(log_.read());
  }
  const LogView view = catch_up();
  if (view.trimmed > mark_->position) return copy(view);
  report(view);
  if (behind_) return Next::go_on;
  if (!view.leader.empty() || !view.roster.contains(name_)) return Next::pause;
  if (has_quorum(view.roster, linked())) return stand();
  fail(Code::internal, "{} is linked with no majority of the replicas, which are {}", name_,
       fmt::join(joined_replicas(view.roster), ", "));
}

LogView Replica::catch_up() {
  // After a failure, as few as cannot be too many.
  const std::int64_t asked = std::exchange(entries_at_once_, 1);
  LogView view = log_.read(mark_->position, asked);
  if (view.journal != mark_->journal) {
    fail(Code::invalid_params,
         "{} is a replica, at entry {}, of a cluster that this etcd does not know: check `etcd` and "
         "`etcd_prefix`. {}",
         services_.data->path().string(), mark_->position,
         view.journal.empty()
             ? "If etcd's data is lost, run `helix cluster detach` on the one replica that has the "
               "highest entry, and empty the others' folders"
             : "If the cluster has been founded anew, empty this folder");
  }
  note_roster(view.roster);
  annexes_.trim(view.trimmed);
  const auto taken = attempt([&] { take_in(view); });
  stuck_since_ = taken.ok() ? std::nullopt : std::optional(stuck_since_.value_or(now()));
  taken.value();
  std::int64_t largest = 1;
  for (const std::string& entry : view.entries) largest = std::max(largest, std::ssize(entry));
  behind_ = std::ssize(view.entries) == asked;
  entries_at_once_ = std::min({kBytesAtOnce / largest, 4 * asked, kMaxEntriesAtOnce});
  return view;
}

void Replica::take_in(const LogView& view) {
  Mark mark = *mark_;
  storage::Changes rows;
  for (const std::string& entry : view.entries) {
    open_entry(entry, mark, annexes_, rows);
    if (&entry == &view.entries.back() || mark.bytes - mark_->bytes > kBytesAtOnce)
      write(std::exchange(rows, {}), mark);
  }
}

void Replica::write(storage::Changes rows, const Mark& mark) {
  rows.insert(mark_row(mark));
  const auto written = attempt([&] { store_.write(rows); });
  if (!written.ok()) hooks_.quit(written.error());
  written.value();
  mark_ = mark;
}

Replica::Next Replica::stand() {
  auto lease = std::make_unique<Lease>(etcd_);
  const auto number = log_.campaign(name_, lease->id());
  if (!number) return Next::pause;
  // The log now stands still, as only this term can add to it.
  LogView view;
  do {
    view = catch_up();
  } while (behind_);
  if (view.term != *number || view.trimmed > mark_->position) return Next::pause;
  {
    const std::lock_guard lock(mutex_);
    if (resigned_) return Next::end;
    term_ = std::make_unique<Term>(log_, store_, annexes_, std::move(lease), *number, *mark_);
  }
  const auto begun = attempt([this] {
    const std::string epoch_row = "meta/epoch";
    const std::int64_t epoch = stored_number(store_, epoch_row) + 1;
    term_->write({{epoch_row, std::to_string(epoch)}});
    services_.journal->replicate_through([this](const storage::Changes& rows) { term_->write(rows); }, epoch);
    hooks_.lead();
  });
  if (!begun.ok()) return restart(begun.error().what());
  quorum_seen_at_ = now();
  {
    const std::lock_guard lock(mutex_);
    serving_ = true;
  }
  mesh_.announce();
  return Next::go_on;
}

Replica::Next Replica::lead() {
  if (const auto failure = services_.journal->failure()) return restart(failure->what());
  if (term_->is_lost()) return restart("its lease in etcd has run out");
  if (has_quorum(roster(), linked())) quorum_seen_at_ = now();
  if (now() - quorum_seen_at_ > kLongestWithoutQuorum)
    return restart("it has lost the majority of the replicas");

  const LogView view = log_.read();
  if (view.term != term_->number()) return restart("it no longer leads");
  note_roster(view.roster);
  annexes_.trim(view.trimmed);
  term_->note_synced(synced_by_majority(view.roster).bytes);
  report(view);
  etcd_.seek_leader();
  if (const auto point = trim_point(view.roster, linked());
      point > view.trimmed && now() - trimmed_at_ > kTrimInterval) {
    trimmed_at_ = now();
    log_.trim(term_->number(), point);
  }
  return Next::pause;
}

Replica::Next Replica::restart(const std::string& why) {
  {
    const std::lock_guard lock(mutex_);
    if (resigned_) return Next::end;
    serving_ = false;
  }
  hooks_.restart(why);
  return Next::end;
}

void Replica::resign() {
  std::unique_lock lock(mutex_);
  resigned_ = true;
  serving_ = false;
  Term* term = term_.get();
  lock.unlock();
  if (term != nullptr) term->end();
}

void Replica::report(const LogView& view) {
  const Mark mark = stored_mark(store_).value();
  const Progress progress{mark.position, mark.bytes, stored_number(store_, kPurgedRow)};
  const auto known = view.roster.find(name_);
  if (known != view.roster.end() && known->second.purged == progress.purged &&
      (known->second == progress || now() - reported_at_ < kReportInterval))
    return;
  reported_at_ = now();
  store_.sync();
  log_.report(name_, progress);
}

void Replica::keep_probing() {
  for (;; std::this_thread::sleep_for(kProbeInterval)) {
    for (const auto& [url, problem] : etcd_.probe()) {
      problem.empty()
          ? problems_.clear(url)
          : problems_.note(url, fmt::format("the etcd member {} cannot be reached: {}", url, problem));
    }
  }
}

void Replica::forget(const std::string& replica) {
  if (linked().contains(replica)) fail(Code::lifecycle_conflict, "{} is running: stop it first", replica);
  log_.forget(replica);
  note_roster(log_.read().roster);
}

void Replica::note_roster(Roster roster) {
  const std::lock_guard lock(mutex_);
  roster_ = std::move(roster);
  has_quorum_ = has_quorum(roster_, linked());
}

std::set<std::string> Replica::linked() const {
  std::set<std::string> names{name_};
  for (const Peer& peer : mesh_.peers()) {
    if (peer.has_journal) names.insert(peer.name);
  }
  return names;
}

std::string Replica::journal() const {
  const std::lock_guard lock(mutex_);
  return journal_;
}

std::int64_t Replica::serving_term() const {
  const std::lock_guard lock(mutex_);
  return serving_ && has_quorum_ && term_->is_sure() ? term_->number() : 0;
}

bool Replica::has_led() const {
  const std::lock_guard lock(mutex_);
  return term_ != nullptr;
}

Roster Replica::roster() const {
  const std::lock_guard lock(mutex_);
  return roster_;
}

}  // namespace helix::actors
