#include "node/record/eraser.hpp"

#include "actors/tree/agents.hpp"
#include "actors/tree/erasure.hpp"
#include "actors/tree/memory_index.hpp"
#include "actors/tree/runs.hpp"
#include "actors/tree/subjects.hpp"
#include "node/api/call.hpp"
#include "node/commits.hpp"
#include "node/record/remains.hpp"
#include "protocol/messages/executors.hpp"
#include "storage/erased_mission.hpp"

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
    const std::vector<std::string> holds = legal_holds_.on(rows_, erasure_.subject_id);
    for (const std::string& id : holds)
      retained_.push_back({"subject", id, id == erasure_.subject_id ? "legal_hold" : "misplaced_legal_hold"});
    if (holds.empty()) erase();
    commits_.in_ledger(services_, kCatalogStream, [this](Ledger& catalog) {
      list_retained(catalog);
      erasure_.manifest = Manifest(catalog.rows(), erasure_).close(catalog.now());
      log(catalog, "erasure.finished");
    });
    commits_.wait();
    return erasure_.manifest;
  }

 private:
  void erase() {
    commits_.in_ledger(services_, kCatalogStream,
                       [this](Ledger& catalog) { log(catalog, "erasure.started"); });
    commits_.wait();
    // An agent whose directives are about to go must start no more runs.
    for (const Agent& agent : storage::select<Agent>(rows_, {"subject", tag_})) {
      if (agent.subject_ids.size() == 1) archive(agent.root_agent_id, agent.id);
    }
    commits_.wait();
    revisit_missions();
    // A run may spawn or tag another until it is stopped, and be forked until it is erased.
    while (erase_runs()) continue;
    if (erasure_.mode == EraseMode::hard_delete) delete_redacted();
    erase_shared_streams();
    erase_registrations();
    services_.memory_index->forget();
    const std::vector<std::string> missions = storage::erased_missions(rows_, {"subject", tag_});
    const auto absent =
        missions.empty() ? missions : awaited(*services_.executors, EraseWorkspaces{missions});
    for (const std::string& replica : purged(services_))
      retained_.push_back({"replica", replica, "erased_when_it_returns"});
    for (const std::string& node : absent) retained_.push_back({"node", node, "erased_when_it_returns"});
    for (const Backup& backup : storage::select<Backup>(rows_, {}))
      retained_.push_back({"backup", backup.folder, "made_before_the_erasure"});
  }

  void in_run(const std::string& run_id, RunCommand command) {
    services_.runs->send(ToRun{run_id, std::move(command)}, commits_.add());
  }

  void log(Ledger& catalog, std::string_view type) const {
    const auto before = storage::get<Erasure>(catalog.rows(), erasure_.id);
    catalog.save(type, erasure_, before ? &*before : nullptr);
  }

  void list_retained(Ledger& catalog) {
    Manifest manifest(catalog.rows(), erasure_);
    for (const Retained& kept : std::exchange(retained_, {}))
      manifest.add(Manifest::Fate::retained, kept.kind, kept.id, kept.reason, kept.location);
  }

  void archive(const std::string& root_id, const std::string& agent_id) {
    commits_.in_ledger(services_, root_id, [agent_id](Tree& tree) {
      retire_agent(tree, storage::require<Agent>(tree.rows(), agent_id), Lifecycle::archived);
    });
  }

  /// A mission that continues an erased one was told its goal, and holds its commits. Up to 0.2.0 it was not
  /// marked as having seen the subject.
  std::vector<Run> continuations() const {
    const std::vector<std::string> erased = storage::erased_missions(rows_, {"subject", tag_});
    std::vector<Run> runs;
    if (erased.empty()) return runs;
    storage::scan<Run>(rows_, {"agent", std::string(kMissionAgent)}, [&](const Run& run) {
      if (std::ranges::count(erased, JsonDoc(run.metadata)["from"].view()) > 0) runs.push_back(run);
      return true;
    });
    for (const Run& mission : std::vector(runs))
      std::ranges::move(storage::select<Run>(rows_, {"ancestor", mission.id}), std::back_inserter(runs));
    std::erase_if(runs, [this](const Run& run) {
      return run.result == redacted_value() || std::ranges::count(run.subject_ids, erasure_.subject_id) > 0 ||
             Manifest::lists(rows_, erasure_, Manifest::Fate::stripped, run.id);
    });
    return runs;
  }

  /// Returns whether there were any.
  bool erase_runs() {
    std::map<std::string, std::string> doomed;  // with their trees
    const auto tagged = storage::select<Run>(rows_, {"subject", tag_});
    auto touched = storage::select<Run>(rows_, {"touched", tag_});
    std::ranges::move(continuations(), std::back_inserter(touched));
    for (const Run& run : tagged) {
      if (run.subject_ids.size() == 1) {
        doomed[run.id] = run.root_agent_id;
        continue;
      }
      in_run(run.id, UntagRun{erasure_});
    }
    for (const Run& run : touched) {
      if (legal_holds_.cover_any(rows_, run.subject_ids)) {
        retained_.push_back({"run", run.id, "legal_hold"});
      } else {
        doomed[run.id] = run.root_agent_id;
      }
    }
    for (const auto& [id, tree] : doomed) in_run(id, CancelRun{"subject_erased", false});
    commits_.wait();
    // What runs have left is dealt with before the runs, which are how an interrupted erasure finds it again.
    for (const auto& [id, tree] : doomed) {
      const Remains remains = remains_of(rows_, id, erasure_.subject_id);
      note(id, remains);
      for (const std::string& record : remains.to_erase) {
        results_[tree].insert(record);
        if (record.starts_with("agt_")) archive(tree, record);
      }
    }
    save_notes();
    if (!results_.empty()) erase_shared_streams();
    for (const auto& [id, tree] : doomed) in_run(id, EraseRun{erasure_});
    commits_.wait();
    return !doomed.empty() || !tagged.empty();
  }

  void note(const std::string& run_id, const Remains& remains) {
    if (remains.is_mission) missions_.push_back(run_id);
    std::ranges::copy(remains.retained, std::back_inserter(retained_));
  }

  void save_notes() {
    commits_.in_ledger(services_, kCatalogStream, [this](Ledger& catalog) {
      list_retained(catalog);
      for (const std::string& id : std::exchange(missions_, {})) {
        const auto before = storage::get<storage::ErasedMission>(catalog.rows(), id);
        catalog.save("mission.erased", storage::ErasedMission{id, tag_}, before ? &*before : nullptr);
      }
    });
    commits_.wait();
  }

  /// The ids that earlier erasures of the subject list under this fate.
  std::vector<std::string> listed_earlier(Manifest::Fate fate) const {
    std::vector<std::string> ids;
    for (const Erasure& earlier : storage::select<Erasure>(rows_, {})) {
      if (earlier.subject_id != erasure_.subject_id) continue;
      const JsonDoc manifest(earlier.manifest);
      for (const JsonView entry : manifest[name_of(fate)].items()) ids.push_back(entry["id"].string());
    }
    return ids;
  }

  /// An erasure by 0.2.0 left its missions' commits, and did not list their branches.
  void revisit_missions() {
    for (const auto fate : {Manifest::Fate::deleted, Manifest::Fate::redacted}) {
      for (const std::string& id : listed_earlier(fate)) {
        if (!id.starts_with("run_")) continue;
        if (const Remains remains = remains_of(rows_, id, erasure_.subject_id); remains.is_mission)
          note(id, remains);
      }
    }
    save_notes();
  }

  /// A misplaced registration is known to be the subject's only if its metadata has the subject's id.
  void erase_registrations() {
    std::vector<std::string> ids{erasure_.subject_id};
    bool may_be_more = false;
    for (const Subject& stray : misplaced_from(rows_, erasure_.subject_id)) {
      const JsonDoc metadata(stray.metadata);
      bool names_it = false;
      for (const auto& [name, value] : metadata.members())
        names_it = names_it || value.view() == erasure_.subject_id;
      if (names_it) ids.push_back(stray.subject_id);
      may_be_more = may_be_more || (!names_it && stray.metadata != Json::empty_object());
    }
    if (may_be_more)
      retained_.push_back({"registrations", "misplaced", "may_be_the_subjects", "/api/me/subjects"});
    for (const std::string& id : ids) {
      commits_.in_ledger(services_, kCatalogStream,
                         [this, id](Ledger& catalog) { erase_registration(catalog, erasure_, id); });
    }
    commits_.wait();
  }

  /// What an earlier erasure redacted has lost its tag, and is found through that erasure's manifest.
  void delete_redacted() {
    for (const std::string& id : listed_earlier(Manifest::Fate::redacted)) delete_redacted(id);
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
      in_run(id, EraseRun{erasure_});
    }
  }

  void erase_shared_streams() {
    for (const std::string& stream : streams_of_subject(rows_, erasure_.subject_id))
      results_.try_emplace(stream);
    results_.erase(kCatalogStream);
    for (auto& [stream, results] : std::exchange(results_, {})) {
      commits_.in_ledger(services_, stream,
                         [this, ids = std::move(results)](Tree& tree) { erase_tree(tree, erasure_, ids); });
    }
    commits_.wait();
  }

  Services& services_;
  const storage::Reader& rows_;
  Erasure erasure_;
  const std::string tag_;
  LegalHolds legal_holds_;
  std::vector<Retained> retained_;                        ///< not yet in the manifest
  std::vector<std::string> missions_;                     ///< not yet noted as erased
  std::map<std::string, std::set<std::string>> results_;  ///< untagged records to erase, by tree
  Commits commits_;  ///< last, so that it waits before anything that the commits use is gone
};

}  // namespace

void Eraser::erase(Erasure erasure, Done<Json> done) {
  thread_.post([this, erasure = std::move(erasure), done = std::move(done)] {
    done(try_result([&] { return ErasureJob(services_, erasure).run(); }));
  });
}

void Eraser::between_erasures(std::function<Json()> work, Done<Json> done) {
  ++services_.chores;
  thread_.post([this, work = std::move(work), done = std::move(done)] {
    done(try_result(work));
    --services_.chores;
  });
}

void Eraser::recover() {
  for (Erasure& erasure : storage::select<Erasure>(services_.journal->durable(), {"unfinished", "", true})) {
    erase(std::move(erasure), [](const Result<Json>&) {});
  }
}

}  // namespace helix::actors
