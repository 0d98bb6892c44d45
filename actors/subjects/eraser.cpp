#include "actors/subjects/eraser.hpp"

#include <future>

#include "actors/api/call.hpp"
#include "actors/subjects/blanking.hpp"
#include "actors/subjects/registry.hpp"
#include "actors/tree/agents.hpp"
#include "actors/tree/memory_index.hpp"

namespace helix::actors {
namespace {

/// Commits that were asked for together, and so share their syncs.
class Commits {
 public:
  Commits() = default;
  Commits(const Commits&) = delete;
  Commits& operator=(const Commits&) = delete;
  ~Commits() {
    for (const auto& outcome : outcomes_) {
      if (outcome.valid()) outcome.wait();
    }
  }

  Done<Json> add() {
    constexpr std::size_t kMaxAtOnce = 256;
    if (outcomes_.size() >= kMaxAtOnce) wait();
    auto promise = std::make_shared<std::promise<Result<Json>>>();
    outcomes_.push_back(promise->get_future());
    return [promise](Result<Json> outcome) { promise->set_value(std::move(outcome)); };
  }

  /// Throws if any has failed.
  void wait() {
    for (auto& outcome : outcomes_) outcome.get().value();
    outcomes_.clear();
  }

 private:
  std::vector<std::future<Result<Json>>> outcomes_;
};

class ErasureJob {
 public:
  ErasureJob(Services& services, Erasure erasure)
      : services_(services),
        rows_(services.journal->durable()),
        erasure_(std::move(erasure)),
        tag_(rows_.blind(erasure_.subject_id)) {}

  Json run() {
    if (require_subject(rows_, erasure_.subject_id).legal_hold) {
      manifest_.add(Manifest::Fate::retained, "subject", erasure_.subject_id, "legal_hold");
    } else {
      log("erasure.started");
      archive_agents();
      // A run may spawn or tag another until it is stopped.
      while (erase_runs()) continue;
      erase_shared_streams();
      services_.memory_index->forget();
      services_.journal->purge();
    }
    erasure_.manifest = manifest_.json(erasure_, now());
    log("erasure.finished");
    return erasure_.manifest;
  }

 private:
  void in_ledger(const std::string& stream, std::function<void(Ledger&)> work) {
    transact(
        services_, stream,
        [work = std::move(work)](Ledger& ledger) {
          work(ledger);
          return Json{};
        },
        commits_.add());
  }

  void in_run(const std::string& run_id, std::function<void(RunCore&)> work) {
    ask_run(services_, run_id, commits_.add(), [work = std::move(work)](RunCore& run) {
      work(run);
      return Json{};
    });
  }

  void log(std::string_view type) {
    in_ledger(kCatalogStream, [this, type](Ledger& catalog) {
      const auto before = storage::get<Erasure>(catalog.rows(), erasure_.id);
      catalog.save(type, erasure_, before ? &*before : nullptr);
    });
    commits_.wait();
  }

  /// An agent whose directives are about to go must start no more runs.
  void archive_agents() {
    for (const Agent& agent : storage::select<Agent>(rows_, {"subject", tag_})) {
      if (agent.subject_ids.size() > 1) continue;
      in_ledger(agent.root_agent_id, [id = agent.id](Tree& tree) {
        retire_agent(tree, storage::require<Agent>(tree.rows(), id), Lifecycle::archived);
      });
    }
    commits_.wait();
  }

  bool under_legal_hold(const Run& run) const {
    return std::ranges::any_of(
        run.subject_ids, [this](const std::string& id) { return require_subject(rows_, id).legal_hold; });
  }

  /// Returns whether there were any.
  bool erase_runs() {
    std::vector<std::string> doomed;
    for (const Run& run : storage::select<Run>(rows_, {"subject", tag_})) {
      if (run.subject_ids.size() == 1) {
        doomed.push_back(run.id);
        continue;
      }
      in_run(run.id, [this](RunCore& shared) { shared.emit(RunUntagged{erasure_.subject_id}); });
      manifest_.add_shared("run", run.id);
    }
    for (const Run& run : storage::select<Run>(rows_, {"touched", tag_})) {
      if (under_legal_hold(run)) {
        manifest_.add(Manifest::Fate::retained, "run", run.id, "legal_hold");
      } else {
        doomed.push_back(run.id);
      }
    }
    for (const std::string& id : doomed) in_run(id, [](RunCore& run) { run.cancel("subject_erased"); });
    commits_.wait();
    for (const std::string& id : doomed) note_artifacts(id);
    // The artifacts go before their runs, which are how an interrupted erasure finds them again.
    if (!results_.empty()) erase_shared_streams();
    for (const std::string& id : doomed)
      in_run(id, [this](RunCore& run) { erase_run(run, erasure_, manifest_); });
    commits_.wait();
    return !doomed.empty();
  }

  /// A run that only saw the subject's records has untagged artifacts. Its long tool results are part of its
  /// events, and go with them; what its agent chose to save is kept, and listed.
  void note_artifacts(const std::string& run_id) {
    for (const Artifact& artifact : storage::select<Artifact>(rows_, {"run", run_id})) {
      if (artifact.size_bytes == 0 || std::ranges::count(artifact.subject_ids, erasure_.subject_id) > 0)
        continue;
      if (JsonDoc(artifact.metadata)["call_id"].exists()) {
        results_[artifact.tree_root_id].insert(artifact.id);
      } else {
        manifest_.add(Manifest::Fate::retained, "artifact", artifact.id,
                      "made_by_a_run_that_saw_the_subject");
      }
    }
  }

  void erase_shared_streams() {
    for (const std::string& stream : streams_of_subject(rows_, erasure_.subject_id))
      results_.try_emplace(stream);
    for (auto& [stream, results] : std::exchange(results_, {})) {
      in_ledger(stream,
                [this, ids = std::move(results)](Tree& tree) { erase_tree(tree, erasure_, ids, manifest_); });
    }
    in_ledger(kCatalogStream, [this](Ledger& catalog) { erase_registration(catalog, erasure_); });
    commits_.wait();
  }

  Services& services_;
  const storage::Reader& rows_;
  Erasure erasure_;
  const std::string tag_;
  Manifest manifest_;
  std::map<std::string, std::set<std::string>> results_;  ///< artifacts by tree
  Commits commits_;  ///< last, so that it waits before anything that the commits use is gone
};

}  // namespace

void Eraser::erase(Erasure erasure, Done<Json> done) {
  thread_.post([this, erasure = std::move(erasure), done = std::move(done)] {
    done(attempt([&] { return ErasureJob(services_, erasure).run(); }));
  });
}

void Eraser::recover() {
  for (Erasure& erasure : storage::select<Erasure>(services_.journal->durable(), {"unfinished", "", true})) {
    erase(std::move(erasure), [](const Result<Json>&) {});
  }
}

}  // namespace helix::actors
