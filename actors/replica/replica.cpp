#include "actors/replica/replica.hpp"

#include <algorithm>

#include "storage/replication/replica_rows.hpp"
#include "storage/replication/restore.hpp"
#include "storage/streams.hpp"

namespace helix::actors {
namespace {

using storage::LogMark;
using storage::LogView;

constexpr Millis kStepPause{100};
constexpr Millis kReportInterval{500};
constexpr Millis kProbeInterval{1500};
constexpr Millis kRenewalInterval{300};
constexpr Millis kRenewalRetryPause{30};
/// An empty node leaves the founding for this long to one that has data, which waits half as long to hear
/// from its peers.
constexpr Millis kFoundingDelay{1200};
/// Long enough for a replica to start its process again.
constexpr Millis kLongestWithoutQuorum{1000};
constexpr std::chrono::seconds kLongestStuck{3};
constexpr std::chrono::seconds kPurgeGrace{20};

std::set<std::string> with_journal(const std::string& own, const std::vector<Hello>& others) {
  std::set<std::string> names{own};
  for (const Hello& other : others) {
    if (other.has_journal) names.insert(other.name);
  }
  return names;
}

}  // namespace

Replica::Replica(const ActorContext& actor, const MemberAddress& address, PublishedStanding& standing,
                 const NodeHooks& hooks, std::string name, fs::path data, storage::Journal& journal,
                 Links& mesh, Problems& problems, Etcd& etcd, std::string etcd_prefix,
                 const storage::SteadyClock& clock)
    : actor_(actor),
      standing_(standing),
      hooks_(hooks),
      name_(std::move(name)),
      data_(std::move(data)),
      journal_(journal),
      mesh_(mesh),
      problems_(problems),
      etcd_(etcd),
      clock_(clock),
      log_(etcd, std::move(etcd_prefix)),
      batches_(actor, address, standing, data_, mesh, transfers_),
      purge_begun_(stored_number(store_, storage::kPurgedRow)),
      purge_made_(purge_begun_) {
  if (const auto mark = stored_mark(store_); mark && mark->position > 0) begin_following(*mark);
  serve_copies(journal_, data_, mesh_, transfers_, files_);
}

void Replica::start() {
  probe_etcd();
  next_step();
}

// Steps

template <class T>
Done<T> Replica::go_on_with(auto then) {
  return [this, then = std::move(then)](const Result<T>& outcome) {
    const auto went_on = try_result([&] {
      if constexpr (std::is_same_v<T, Unit>) {
        outcome.value();
        then();
      } else {
        then(outcome.value());
      }
    });
    if (!went_on.ok()) fail_step(went_on.error());
  };
}

void Replica::after_work(auto work, auto then) {
  using T = std::remove_cvref_t<decltype(try_result(work).value())>;
  actor_.offload(std::move(work), go_on_with<T>(std::move(then)));
}

void Replica::next_step() {
  after_work([this] { return stored_number(store_, storage::kPurgeRow); },
             [this](std::int64_t asked) {
               purge_if_asked(asked);
               term_ ? lead() : reader_ ? follow() : join();
             });
}

void Replica::end_step(Millis pause) {
  withdraw_candidacy();
  problems_.clear(kReplicaSubject);
  actor_.after(pause, [this] { next_step(); });
}

void Replica::fail_step(const Error& error) {
  withdraw_candidacy();
  // What is wrong with the set-up stays wrong.
  if (error.kind() == ErrorKind::invalid_params) return hooks_.quit(error);
  problems_.note(kReplicaSubject, error.what());
  actor_.after(kStepPause, [this] { next_step(); });
}

void Replica::restart(const std::string& why) {
  problems_.clear(kReplicaSubject);
  standing_.change([](Standing& own) { own.serving = false; });
  if (!standing_.read(&Standing::resigned)) hooks_.restart(why);
}

// Joining

void Replica::join() {
  const auto look = [this] {
    LogView view = log_.read();
    auto mark = stored_mark(store_);
    if (mark && mark->journal == view.journal) return std::tuple(std::move(view), std::move(mark), true);
    // Any that it has are from an earlier cluster.
    if (!view.roster.contains(name_)) batches_.folder().trim(INT64_MAX);
    // Another node founded it first.
    if (mark && !view.journal.empty()) store_.write({storage::mark_row(std::nullopt)});
    return std::tuple(std::move(view), std::optional<LogMark>(), storage::has_events(store_));
  };
  after_work(look, [this](const auto& found) {
    const auto& [view, mark, has_data] = found;
    note_roster(view.roster);
    if (mark) {
      begin_following(*mark);
      return end_step(Millis(0));
    }
    if (view.journal.empty()) return found_cluster(has_data);
    if (!has_data) return take_copy(view);
    fail(
        ErrorKind::invalid_params,
        "{} has data of its own, and the cluster in etcd was founded from another folder. To keep this data, "
        "stop the other replicas, empty their folders, give all a new etcd_prefix, and start this one first. "
        "To join without it, give this replica another, empty folder",
        data_.string());
  });
}

void Replica::found_cluster(bool has_data) {
  if (!empty_since_) empty_since_ = clock_.now();
  if (clock_.now() - *empty_since_ < kFoundingDelay / (has_data ? 2 : 1)) return end_step(kStepPause);
  const auto found = [this, peers = mesh_.peers()] {
    if (const auto keeper = std::ranges::find_if(peers, &Peer::has_journal); keeper != peers.end()) {
      if (!log_.read().journal.empty()) return;
      fail(ErrorKind::internal,
           "{} keeps a journal that this etcd does not know: both need the same `etcd` and `etcd_prefix`",
           keeper->name);
    }
    if (!stored_mark(store_)) store_.write({storage::mark_row(storage::first_mark())});
    log_.found(stored_mark(store_).value().journal);
  };
  after_work(found, [this] { end_step(Millis(0)); });
}

void Replica::begin_following(const LogMark& mark) {
  reader_.emplace(log_, batches_.folder(), mark, std::bind_front(&Replica::write, this));
  standing_.change([&](Standing& own) {
    own.journal = mark.journal;
    own.position = mark.position;
  });
}

void Replica::take_copy(const LogView& view) {
  std::string source;
  std::int64_t reached = std::max(view.trimmed - 1, reader_ ? position() : -1);
  for (const Peer& peer : mesh_.peers()) {
    const auto progress = view.roster.find(peer.name);
    if (!peer.has_journal || progress == view.roster.end() || progress->second.copying) continue;
    if (progress->second.position <= reached) continue;
    reached = progress->second.position;
    source = peer.name;
  }
  if (source.empty()) {
    fail(ErrorKind::internal,
         "{} needs a copy of the journal, and is linked with no replica that has one ({})", name_,
         fmt::join(joined_replicas(view.roster), ", "));
  }
  const bool joined = view.roster.contains(name_) && view.roster.at(name_).joined;
  const auto report_need = [this, joined](const auto& from) {
    reported_at_ = clock_.now();
    log_.report(name_, {.position = from.position, .bytes = from.bytes, .joined = joined, .copying = true});
  };
  const auto kept = [this, report_need](const LogMark& mark) {
    if (clock_.now() - reported_at_ >= kReportInterval) report_need(mark);
  };
  after_work([report_need, start = view.roster.at(source)] { report_need(start); },
             [this, source, kept] {
               copies_.take(source, kept, go_on_with([this, source] {
                              restart("it has taken a copy of the journal from " + source);
                            }));
             });
}

// Following

void Replica::follow() {
  // Those that had a large batch may have gone since, leaving others that have only its rows.
  if (stuck_since_ && clock_.now() - *stuck_since_ > kLongestStuck) {
    stuck_since_.reset();
    return after_work([this] { return log_.read(); }, [this](const LogView& view) { take_copy(view); });
  }
  catch_up([this, others = mesh_.greetings()](const SharedView& view) {
    const auto report_restore_or_progress = [this, view, has_lost = has_lost_entries(*view, others),
                                             hears_leader = linked().contains(view->leader)] {
      const auto has_begun_anew = [&] {
        return !hears_leader && log_.index().value_or(view->index) < view->index;
      };
      const bool found = !view->restored && (has_lost || has_begun_anew());
      if (found) log_.note_restore(view->term);
      if (!found && view->trimmed <= position()) report(*view);
      return found;
    };
    after_work(report_restore_or_progress, [this, view, others](bool found_restore) {
      if (found_restore) return end_step(kStepPause);
      if (view->trimmed > position()) return take_copy(*view);
      reader_->is_behind() ? end_step(Millis(0)) : consider_election(*view, others);
    });
  });
}

void Replica::catch_up(const std::function<void(const SharedView&)>& then) {
  const auto read = [this] {
    auto view = std::make_shared<const LogView>(reader_->read());
    if (view->journal != reader_->mark().journal) {
      fail(ErrorKind::invalid_params,
           "{} is a replica, at entry {}, of a cluster that this etcd does not know: check `etcd` and "
           "`etcd_prefix`. {}",
           data_.string(), position(),
           view->journal.empty()
               ? "If etcd's data is lost, " + storage::refounding_steps("the one that has the highest entry")
               : "If the cluster has been founded anew, empty this folder");
    }
    batches_.folder().trim(view->trimmed);
    return view;
  };
  after_work(read, [this, then](const SharedView& view) {
    note_roster(view->roster);
    batches_.open_entries(
        *reader_, view, [this, go_on = go_on_with([then, view] { then(view); })](const Result<>& opened) {
          stuck_since_ = opened.ok() ? std::nullopt : std::optional(stuck_since_.value_or(clock_.now()));
          go_on(opened);
        });
  });
}

bool Replica::has_lost_entries(const LogView& view, const std::vector<Hello>& others) const {
  const bool is_at_end = !reader_->is_behind() && view.trimmed <= position();
  const auto is_further = [this](const Hello& other) { return other.position > position(); };
  return !view.reaches || (is_at_end && std::ranges::any_of(others, is_further));
}

void Replica::write(storage::Changes rows, const LogMark& mark) {
  rows.insert(storage::mark_row(mark));
  change_store([&] { store_.write(rows); });
  standing_.change([&](Standing& own) { own.position = mark.position; });
}

void Replica::report(const LogView& view) {
  const LogMark mark = stored_mark(store_).value();
  const storage::ReplicaProgress progress{mark.position, mark.bytes,
                                          stored_number(store_, storage::kPurgedRow)};
  const auto known = view.roster.find(name_);
  if (known != view.roster.end() && known->second.purged == progress.purged &&
      (known->second == progress || clock_.now() - reported_at_ < kReportInterval))
    return;
  reported_at_ = clock_.now();
  change_store([this] { store_.sync(); });
  log_.report(name_, progress);
}

void Replica::change_store(const std::function<void()>& work) const {
  const auto changed = try_result(work);
  if (!changed.ok()) hooks_.quit(changed.error());
  changed.value();
}

// Elections

void Replica::consider_election(const LogView& view, const std::vector<Hello>& others) {
  if (view.restored) {
    storage::Positions positions{{name_, position()}};
    for (const Hello& other : others) {
      if (other.role == NodeRole::replica) positions[other.name] = other.position;
    }
    if (const auto why = restore_obstacle(view.roster, positions, has_lost_entries(view, others)))
      fail(ErrorKind::internal, "{}", *why);
  }
  if (!view.leader.empty() || !view.roster.contains(name_)) return end_step(kStepPause);
  // A replica that has been linked since has not been compared with the log.
  if (has_quorum(view.roster, with_journal(name_, others))) return stand_for_election(view.restored);
  fail(ErrorKind::internal, "{} is linked with no majority of the replicas, which are {}", name_,
       fmt::join(joined_replicas(view.roster), ", "));
}

void Replica::stand_for_election(bool after_restore) {
  const auto take_lease = [this] {
    write({}, reader_->mark());  // so that one whose disk has stalled or is full does not win
    return std::make_shared<storage::Lease>(etcd_, clock_);
  };
  after_work(take_lease, [this, after_restore](const std::shared_ptr<storage::Lease>& lease) {
    renew_after(kRenewalInterval, lease_ = lease);
    after_work([this, lease] { return log_.campaign(name_, lease->id()); },
               [this, after_restore](std::optional<std::int64_t> number) {
                 number ? begin_term(*number, after_restore) : end_step(kStepPause);
               });
  });
}

void Replica::renew_after(Millis delay, const std::shared_ptr<storage::Lease>& lease) {
  actor_.after(delay, [this, lease] {
    actor_.offload([lease] { return lease->renew(); },
                   [this, lease](const Result<bool>& goes_on) {
                     if (!goes_on.ok() || goes_on.value())
                       renew_after(goes_on.ok() ? kRenewalInterval : kRenewalRetryPause, lease);
                   });
  });
}

void Replica::withdraw_candidacy() {
  if (lease_) actor_.workers.post([lease = std::exchange(lease_, {})] { lease->end(); });
}

void Replica::begin_term(std::int64_t number, bool after_restore) {
  // The log now stands still, as only this term can add to it.
  catch_up([=, this](const SharedView& view) {
    if (reader_->is_behind()) return begin_term(number, after_restore);
    if (view->term != number || view->trimmed > position() || view->restored != after_restore)
      return end_step(kStepPause);
    term_ = standing_.change([&](Standing& own) {
      if (!own.resigned)
        own.term = std::make_shared<storage::LeaderTerm>(log_, store_, batches_.folder(), clock_, lease_,
                                                         number, reader_->mark());
      return own.term;
    });
    if (!term_) return withdraw_candidacy();
    lease_.reset();
    take_office(after_restore);
  });
}

void Replica::take_office(bool after_restore) {
  const auto begin = [this, after_restore](const Done<>& leading) {
    const std::int64_t epoch = stored_number(store_, storage::kEpochRow) + 1;
    storage::Changes first{{storage::kEpochRow, std::to_string(epoch)}};
    // No replica has more than the log, but one may have had, and lost it with its disk.
    if (after_restore) first.insert(storage::rewind_row("a restore of etcd"));
    term_->write(first);
    if (after_restore) log_.end_restore(term_->number());
    journal_.replicate_through([term = term_](const storage::Changes& rows) { term->write(rows); }, epoch);
    hooks_.lead(leading);
  };
  actor_.begin_on_worker(begin, [this](const Result<>& outcome) {
    if (!outcome.ok()) return restart(outcome.error().what());
    quorum_seen_at_ = clock_.now();
    standing_.change([](Standing& own) { own.serving = true; });
    mesh_.announce();
    end_step(Millis(0));
  });
}

// Leading

void Replica::lead() {
  if (const auto failure = journal_.failure()) return restart(failure->what());
  if (term_->lease().is_lost()) return restart("its lease in etcd has run out");
  if (has_quorum(standing_.read(&Standing::roster), linked())) quorum_seen_at_ = clock_.now();
  if (clock_.now() - quorum_seen_at_ > kLongestWithoutQuorum)
    return restart("it has lost the majority of the replicas");

  after_work([this] { return log_.read(term_->position()); },
             [this](const LogView& view) {
               if (view.term != term_->number()) return restart("it no longer leads");
               if (view.restored || !view.reaches)
                 return restart("etcd has been restored to an earlier state");
               note_roster(view.roster);
               term_->note_synced(synced_by_majority(view.roster).bytes);
               const auto chores = [this, view, point = trim_point(view.roster, linked())] {
                 batches_.folder().trim(view.trimmed);
                 report(view);
                 etcd_.seek_leader();
                 upkeep_.do_share(view, point, clock_.now());
               };
               after_work(chores, [this] { end_step(kStepPause); });
             });
}

// Beside the steps

void Replica::probe_etcd() {
  const auto probe = [this] {
    for (const auto& [url, problem] : etcd_.probe()) {
      problem.empty()
          ? problems_.clear(url)
          : problems_.note(url, fmt::format("the etcd member {} cannot be reached: {}", url, problem));
    }
  };
  actor_.offload(probe, [this](const Result<>&) { actor_.after(kProbeInterval, [this] { probe_etcd(); }); });
}

void Replica::forget(const std::string& replica, const Done<>& done) {
  if (linked().contains(replica))
    return done(make_error(ErrorKind::lifecycle_conflict, "{} is running: stop it first", replica));
  const auto remove = [this, replica] {
    log_.forget(replica);
    return log_.read().roster;
  };
  actor_.offload(remove, [this, done](const Result<storage::Roster>& roster) {
    done(try_result([&] { note_roster(roster.value()); }));
  });
}

void Replica::purge_replicas(const Done<std::vector<std::string>>& done) {
  const auto ask = [this](const Done<std::int64_t>& asked) {
    const std::int64_t number = stored_number(store_, storage::kPurgeRow) + 1;
    storage::Batch batch(journal_.latest());
    batch.put(storage::kPurgeRow, std::to_string(number));
    journal_.commit(std::move(batch), [asked, number](const Result<>& outcome) {
      asked(outcome.ok() ? Result(number) : outcome.error());
    });
  };
  actor_.begin_on_worker<std::int64_t>(ask, [this, done](const Result<std::int64_t>& number) {
    number.ok() ? purge_waits_.push_back({number.value(), clock_.now(), done}) : done(number.error());
  });
}

void Replica::purge_if_asked(std::int64_t asked) {
  if (std::exchange(purge_begun_, asked) >= asked) return;
  const auto purge = [this, asked] {
    withdraw_copies(data_);
    store_.purge();
    store_.write({{storage::kPurgedRow, std::to_string(asked)}});
  };
  const auto purged = [this, asked](const Result<>& outcome) {
    if (!outcome.ok()) return hooks_.quit(outcome.error());
    purge_made_ = std::max(purge_made_, asked);
    end_purge_waits();
  };
  actor_.offload(purge, purged, &files_);
}

void Replica::end_purge_waits() {
  for (PurgeWait& wait : purge_waits_) {
    if (purge_made_ < wait.number) continue;
    // The others have as much to rewrite, and may be slower.
    if (!wait.deadline) wait.deadline = clock_.now() + 2 * (clock_.now() - wait.began) + kPurgeGrace;
    std::vector<std::string> unpurged;
    for (const auto& [name, progress] : standing_.read(&Standing::roster)) {
      if (name != name_ && progress.purged < wait.number) unpurged.push_back(name);
    }
    const auto awaited = [there = linked()](const std::string& name) { return there.contains(name); };
    if (std::ranges::none_of(unpurged, awaited) || clock_.now() > *wait.deadline)
      std::exchange(wait.done, {})(unpurged);
  }
  std::erase_if(purge_waits_, [](const PurgeWait& wait) { return !wait.done; });
}

void Replica::note_roster(storage::Roster roster) {
  standing_.change([&, there = linked()](Standing& own) {
    own.has_quorum = has_quorum(roster, there);
    own.roster = std::move(roster);
  });
  end_purge_waits();
}

std::set<std::string> Replica::linked() const { return with_journal(name_, mesh_.greetings()); }

}  // namespace helix::actors
