#include "node/record/retention.hpp"

#include <set>

#include "actors/run/artifacts.hpp"
#include "actors/tree/ledger.hpp"
#include "actors/tree/runs.hpp"
#include "actors/tree/subject_ids.hpp"
#include "actors/tree/subjects.hpp"
#include "node/commits.hpp"
#include "protocol/base/crypto.hpp"
#include "storage/journal.hpp"
#include "storage/streams.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kSessionsPerCommit = 1000;

/// A run, and the rows that only it needs.
struct OldRun {
  Run run;
  storage::Head head;
  std::vector<std::string> event_keys;
};

/// A top run and its descendants, which share an account and tell of each other.
using OldFamily = std::vector<OldRun>;

class Retention {
 public:
  Retention(Services& services, Time cutoff, bool dry_run)
      : services_(services), rows_(services.journal->durable()), cutoff_(cutoff), dry_run_(dry_run) {}

  Removed run() {
    for (const std::string& top_run_id : old_top_runs()) remove_family(top_run_id);
    remove_sessions();
    commits_.wait();
    if (dry_run_ || removed_.runs + removed_.sessions == 0) return removed_;
    commits_.in_ledger(services_, kCatalogStream,
                       [](Ledger& catalog) { forget_idempotency_keys(catalog.rows()); });
    commits_.wait();
    purged(services_);
    return removed_;
  }

 private:
  bool is_old(const Run& run) const { return run.ended_at && *run.ended_at <= cutoff_; }

  std::set<std::string> old_top_runs() const {
    std::set<std::string> ids;
    storage::scan<Run>(rows_, {.oldest_first = true}, [&](const Run& run) {
      if (is_old(run)) ids.insert(run.top_run_id());
      return true;
    });
    // Only its run can clear a signal.
    for (const Signal& signal : storage::select<Signal>(rows_, {})) {
      if (const auto run = storage::get<Run>(rows_, signal.run_id)) ids.erase(run->top_run_id());
    }
    return ids;
  }

  void remove_family(const std::string& top_run_id) {
    auto runs = storage::select<Run>(rows_, {"ancestor", top_run_id});
    if (auto top = storage::get<Run>(rows_, top_run_id)) runs.push_back(std::move(*top));
    if (!std::ranges::all_of(runs, [this](const Run& run) { return is_old(run); })) return;
    // Nothing but an erasure changes an ended run, so its rows can be listed outside its owner.
    OldFamily family;
    for (const Run& run : runs)
      family.push_back({run, storage::read_head(rows_, run.id), storage::stream_keys(rows_, run.id)});
    commits_.in_ledger(services_, runs.front().root_agent_id, [this, family = std::move(family)](Tree& tree) {
      const std::lock_guard lock(mutex_);
      const auto is_held = [&](const OldRun& old) {
        return legal_holds_.cover_any(tree.rows(), united(old.run.subject_ids, old.run.touched_subject_ids));
      };
      if (std::ranges::any_of(family, is_held)) {
        removed_.kept_for_legal_hold += family.size();
        return;
      }
      for (const OldRun& old : family) remove_run(tree, old);
    });
  }

  void remove_run(Tree& tree, const OldRun& old) {
    const Run& run = old.run;
    const auto holds = storage::select<Hold>(tree.rows(), {"run", run.id});
    const auto artifacts = storage::select<Artifact>(tree.rows(), {"run", run.id});
    ++removed_.runs;
    removed_.events += old.head.seq;
    removed_.holds += holds.size();
    removed_.artifacts += artifacts.size();
    if (run.agent_id == kMissionAgent) removed_.missions.push_back(run.id);
    if (dry_run_) return;
    for (const Hold& hold : holds) storage::remove(tree.rows(), hold);
    for (const Artifact& artifact : artifacts) delete_artifact(tree, artifact);
    for (const std::string& key : old.event_keys) tree.rows().remove(key);
    storage::remove(tree.rows(), Account{run.id});
    storage::remove(tree.rows(), run);
    // What an export of the run can still be held against.
    tree.append(
        {"run.removed", json_object("id", run.id, "count", old.head.seq, "head", to_hex(old.head.hash))});
  }

  /// A session's time is only in the event that opened it.
  void remove_sessions() {
    std::vector<Session> old;
    storage::read_events(rows_, kAccessStream, 0, [&](const storage::SealedEvent& sealed) {
      const Event event = sealed.event();
      if (event.type() != "session.opened" || event.time() > cutoff_) return true;
      if (auto session = storage::get<Session>(rows_, event.payload()["id"].view()))
        old.push_back(std::move(*session));
      return true;
    });
    commits_.wait();
    removed_.sessions = old.size();
    for (std::span<const Session> left(old); !left.empty() && !dry_run_;) {
      const auto some = left.first(std::min(left.size(), kSessionsPerCommit));
      left = left.subspan(some.size());
      commits_.in_ledger(services_, kAccessStream, [some](Ledger& access) {
        for (const Session& session : some) storage::remove(access.rows(), session);
        access.append(
            {"sessions.removed", json_object("first_id", some.front().id, "last_id", some.back().id)});
      });
      commits_.wait();
    }
  }

  Services& services_;
  const storage::Reader& rows_;
  const Time cutoff_;
  const bool dry_run_;
  std::mutex mutex_;  ///< over the next two, while the trees' owners use them
  Removed removed_;
  LegalHolds legal_holds_;
  Commits commits_;  ///< last, so that it waits before anything that the commits use is gone
};

}  // namespace

Removed remove_old_records(Services& services, Time cutoff, bool dry_run) {
  return Retention(services, cutoff, dry_run).run();
}

}  // namespace helix::actors
