#include "actors/replica/replica.hpp"

#include "actors/mesh/certificate.hpp"
#include "actors/replica/copies.hpp"
#include "actors/replica/replica_rows.hpp"
#include "actors/replica/restore.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"
#include "storage/row_keys.hpp"

namespace helix::actors {
namespace {

constexpr Millis kStepPause{100};
constexpr Millis kReportInterval{500};
constexpr Millis kProbeInterval{1500};
/// Long enough for a replica to start its process again.
constexpr Millis kLongestWithoutQuorum{1000};
constexpr std::chrono::seconds kLongestStuck{3};

std::set<std::string> with_journal(const std::string& own, const std::vector<Hello>& others) {
  std::set<std::string> names{own};
  for (const Hello& other : others) {
    if (other.has_journal) names.insert(other.name);
  }
  return names;
}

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
      transfers_(mesh, *services.workers, services.data->path(), "journal"),
      annexes_(services.data->path(), mesh, transfers_, [this] { return joined_replicas(roster()); }),
      purge_begun_(stored_number(store_, storage::kPurgedRow)) {
  if (const auto mark = stored_mark(store_); mark && mark->position > 0) {
    mark_ = mark;
    position_ = mark->position;
    journal_ = mark->journal;
  }
  serve_copies(services_, mesh_, transfers_, files_);
  mesh_.watch([this](const Peer& /*peer*/, bool /*linked*/) { note_roster(roster()); });
}

void Replica::start() {
  std::thread([this] { keep_probing(); }).detach();
  std::thread([this] {
    pthread_setname_np(pthread_self(), "helix-replica");
    for (Next next = Next::go_on; next != Next::end;) {
      if (next == Next::pause) std::this_thread::sleep_for(kStepPause);
      const auto stepped = try_result([this] { return step(); });
      next = stepped.ok() ? stepped.value() : Next::pause;
      if (stepped.ok()) continue;
      // What is wrong with the set-up stays wrong.
      if (stepped.error().kind() == ErrorKind::invalid_params) return hooks_.quit(stepped.error());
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
  if (stuck_since_ && Steady::now() - *stuck_since_ > kLongestStuck) {
    stuck_since_.reset();
    return copy(log_.read());
  }
  const std::vector<Hello> others = mesh_.greetings();
  const LogView view = catch_up();
  if (!view.restored && (has_lost_entries(view, others) || has_begun_anew(view))) {
    log_.note_restore(view.term);
    return Next::pause;
  }
  if (view.trimmed > mark_->position) return copy(view);
  report(view);
  if (reader_.is_behind()) return Next::go_on;
  if (view.restored) require_clear_restore(view, others);
  if (!view.leader.empty() || !view.roster.contains(name_)) return Next::pause;
  // A replica that has been linked since has not been compared with the log.
  if (has_quorum(view.roster, with_journal(name_, others))) return stand(view.restored);
  fail(ErrorKind::internal, "{} is linked with no majority of the replicas, which are {}", name_,
       fmt::join(joined_replicas(view.roster), ", "));
}

bool Replica::has_lost_entries(const LogView& view, const std::vector<Hello>& others) const {
  const bool is_at_end = !reader_.is_behind() && view.trimmed <= mark_->position;
  const auto is_further = [this](const Hello& other) { return other.position > mark_->position; };
  return !view.reaches || (is_at_end && std::ranges::any_of(others, is_further));
}

bool Replica::has_begun_anew(const LogView& view) {
  return !linked().contains(view.leader) && log_.index().value_or(view.index) < view.index;
}

void Replica::require_clear_restore(const LogView& view, const std::vector<Hello>& others) const {
  Positions positions{{name_, mark_->position}};
  for (const Hello& other : others) {
    if (other.role == NodeRole::replica) positions[other.name] = other.position;
  }
  if (const auto why = restore_obstacle(view.roster, positions, has_lost_entries(view, others)))
    fail(ErrorKind::internal, "{}", *why);
}

LogView Replica::catch_up() {
  LogView view = reader_.read(*mark_);
  if (view.journal != mark_->journal) {
    fail(ErrorKind::invalid_params,
         "{} is a replica, at entry {}, of a cluster that this etcd does not know: check `etcd` and "
         "`etcd_prefix`. {}",
         services_.data->path().string(), mark_->position,
         view.journal.empty()
             ? "If etcd's data is lost, " + refounding_steps("the one that has the highest entry")
             : "If the cluster has been founded anew, empty this folder");
  }
  note_roster(view.roster);
  annexes_.trim(view.trimmed);
  const auto taken = try_result([&] {
    reader_.open(view, *mark_,
                 [this](storage::Changes rows, const Mark& mark) { write(std::move(rows), mark); });
  });
  stuck_since_ = taken.ok() ? std::nullopt : std::optional(stuck_since_.value_or(Steady::now()));
  taken.value();
  return view;
}

void Replica::write(storage::Changes rows, const Mark& mark) {
  rows.insert(mark_row(mark));
  change_store([&] { store_.write(rows); });
  mark_ = mark;
  position_ = mark_->position;
}

void Replica::change_store(const std::function<void()>& work) const {
  const auto changed = try_result(work);
  if (!changed.ok()) hooks_.quit(changed.error());
  changed.value();
}

Replica::Next Replica::stand(bool after_restore) {
  write({}, *mark_);  // so that one whose disk has stalled or is full does not win
  auto lease = std::make_unique<Lease>(etcd_);
  const auto number = log_.campaign(name_, lease->id());
  if (!number) return Next::pause;
  // The log now stands still, as only this term can add to it.
  LogView view;
  do {
    view = catch_up();
  } while (reader_.is_behind());
  if (view.term != *number || view.trimmed > mark_->position || view.restored != after_restore)
    return Next::pause;
  {
    const std::lock_guard lock(mutex_);
    if (resigned_) return Next::end;
    term_ = std::make_unique<Term>(log_, store_, annexes_, std::move(lease), *number, *mark_);
  }
  const auto begun = try_result([&] {
    const std::string epoch_row = storage::kEpochRow;
    const std::int64_t epoch = stored_number(store_, epoch_row) + 1;
    storage::Changes first{{epoch_row, std::to_string(epoch)}};
    // No replica has more than the log, but one may have had, and lost it with its disk.
    if (after_restore) first.insert(storage::rewind_row("a restore of etcd"));
    term_->write(first);
    if (after_restore) log_.end_restore(*number);
    services_.journal->replicate_through([this](const storage::Changes& rows) { term_->write(rows); }, epoch);
    hooks_.lead();
  });
  if (!begun.ok()) return restart(begun.error().what());
  quorum_seen_at_ = Steady::now();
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
  if (has_quorum(roster(), linked())) quorum_seen_at_ = Steady::now();
  if (Steady::now() - quorum_seen_at_ > kLongestWithoutQuorum)
    return restart("it has lost the majority of the replicas");

  const LogView view = log_.read(term_->position());
  if (view.term != term_->number()) return restart("it no longer leads");
  if (view.restored || !view.reaches) return restart("etcd has been restored to an earlier state");
  note_roster(view.roster);
  annexes_.trim(view.trimmed);
  term_->note_synced(synced_by_majority(view.roster).bytes);
  report(view);
  etcd_.seek_leader();
  upkeep_.tend(view, trim_point(view.roster, linked()));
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
  const Progress progress{mark.position, mark.bytes, stored_number(store_, storage::kPurgedRow)};
  const auto known = view.roster.find(name_);
  if (known != view.roster.end() && known->second.purged == progress.purged &&
      (known->second == progress || Steady::now() - reported_at_ < kReportInterval))
    return;
  reported_at_ = Steady::now();
  change_store([this] { store_.sync(); });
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
  if (linked().contains(replica))
    fail(ErrorKind::lifecycle_conflict, "{} is running: stop it first", replica);
  log_.forget(replica);
  note_roster(log_.read().roster);
}

void Replica::note_roster(Roster roster) {
  const std::lock_guard lock(mutex_);
  roster_ = std::move(roster);
  has_quorum_ = has_quorum(roster_, linked());
}

std::set<std::string> Replica::linked() const { return with_journal(name_, mesh_.greetings()); }

std::int64_t Replica::position() const {
  const std::lock_guard lock(mutex_);
  return term_ ? term_->position() : position_.load();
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
