#include "actors/subjects/eraser.hpp"

#include "actors/api/call.hpp"
#include "actors/cluster/purge.hpp"
#include "actors/journal/commits.hpp"
#include "actors/subjects/blanking.hpp"
#include "actors/subjects/registry.hpp"
#include "actors/tree/agents.hpp"
#include "actors/tree/memory_index.hpp"

namespace helix::actors {
namespace {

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
      // A run may spawn or tag another until it is stopped, and be forked until it is erased.
      while (erase_runs()) continue;
      if (erasure_.mode == EraseMode::hard_delete) delete_redacted();
      erase_shared_streams();
      services_.memory_index->forget();
      for (const std::string& replica : purge_everywhere(services_))
        manifest_.add(Manifest::Fate::retained, "replica", replica, "erased_when_it_returns");
      for (const Backup& backup : storage::select<Backup>(rows_, {}))
        manifest_.add(Manifest::Fate::retained, "backup", backup.folder, "made_before_the_erasure");
    }
    erasure_.manifest = manifest_.json(erasure_, now());
    log("erasure.finished");
    return erasure_.manifest;
  }

 private:
  void in_run(const std::string& run_id, std::function<void(RunCore&)> work) {
    ask_run(services_, run_id, commits_.add(), [work = std::move(work)](RunCore& run) {
      work(run);
      return Json{};
    });
  }

  void log(std::string_view type) {
    commits_.in_ledger(services_, kCatalogStream, [this, type](Ledger& catalog) {
      const auto before = storage::get<Erasure>(catalog.rows(), erasure_.id);
      catalog.save(type, erasure_, before ? &*before : nullptr);
    });
    commits_.wait();
  }

  /// An agent whose directives are about to go must start no more runs.
  void archive_agents() {
    for (const Agent& agent : storage::select<Agent>(rows_, {"subject", tag_})) {
      if (agent.subject_ids.size() > 1) continue;
      commits_.in_ledger(services_, agent.root_agent_id, [id = agent.id](Tree& tree) {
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
    const auto tagged = storage::select<Run>(rows_, {"subject", tag_});
    for (const Run& run : tagged) {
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
    return !doomed.empty() || !tagged.empty();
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

  /// What an earlier erasure redacted has lost its tag, and is found through that erasure's manifest.
  void delete_redacted() {
    for (const Erasure& earlier : storage::select<Erasure>(rows_, {})) {
      if (earlier.subject_id != erasure_.subject_id) continue;
      const JsonDoc manifest(earlier.manifest);
      for (const JsonView entry : manifest["redacted"].items()) delete_redacted(entry["id"].string());
    }
    commits_.wait();
  }

  void delete_redacted(const std::string& id) {
    const auto note = [&]<class T>(const std::string T::*tree) {
      if (const auto record = storage::get<T>(rows_, id)) results_[*record.*tree].insert(id);
    };
    const auto note_edit = [&](const auto& edit) {
      if (const auto agent = edit ? storage::get<Agent>(rows_, edit->agent_id) : std::nullopt)
        results_[agent->root_agent_id].insert(id);
    };
    note(&Agent::root_agent_id);
    note(&Message::tree_root_id);
    note(&Artifact::tree_root_id);
    note_edit(storage::get<PromptHistoryEntry>(rows_, id));
    note_edit(storage::get<PromptChange>(rows_, id));
    // Its key may have been written again since.
    if (const auto memory = storage::get<MemoryRecord>(rows_, id); memory && memory->tombstone)
      note(&MemoryRecord::tree_root_id);
    if (const auto run = storage::get<Run>(rows_, id); run && run->goal == kRedacted) {
      in_run(id, [this](RunCore& core) { erase_run(core, erasure_, manifest_); });
    }
  }

  void erase_shared_streams() {
    for (const std::string& stream : streams_of_subject(rows_, erasure_.subject_id))
      results_.try_emplace(stream);
    for (auto& [stream, results] : std::exchange(results_, {})) {
      commits_.in_ledger(services_, stream, [this, ids = std::move(results)](Tree& tree) {
        erase_tree(tree, erasure_, ids, manifest_);
      });
    }
    commits_.in_ledger(services_, kCatalogStream,
                       [this](Ledger& catalog) { erase_registration(catalog, erasure_); });
    commits_.wait();
  }

  Services& services_;
  const storage::Reader& rows_;
  Erasure erasure_;
  const std::string tag_;
  Manifest manifest_;
  std::map<std::string, std::set<std::string>> results_;  ///< untagged records to erase, by tree
  Commits commits_;  ///< last, so that it waits before anything that the commits use is gone
};

}  // namespace

void Eraser::erase(Erasure erasure, Done<Json> done) {
  thread_.post([this, erasure = std::move(erasure), done = std::move(done)] {
    done(attempt([&] { return ErasureJob(services_, erasure).run(); }));
  });
}

void Eraser::between_erasures(std::function<Json()> work, Done<Json> done) {
  ++services_.chores;
  thread_.post([this, work = std::move(work), done = std::move(done)] {
    done(attempt(work));
    --services_.chores;
  });
}

void Eraser::recover() {
  for (Erasure& erasure : storage::select<Erasure>(services_.journal->durable(), {"unfinished", "", true})) {
    erase(std::move(erasure), [](const Result<Json>&) {});
  }
}

}  // namespace helix::actors
