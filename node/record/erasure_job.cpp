#include "actors/tree/erasure.hpp"
#include "actors/tree/memory_index.hpp"
#include "actors/tree/subjects.hpp"
#include "node/record/keeper.hpp"
#include "node/record/remains.hpp"
#include "storage/schema.hpp"

namespace helix::node {
namespace {

class ErasureJob final : public KeeperJob {
 public:
  ErasureJob(const storage::Reader& rows, MemoryIndex& memory_index, Erasure erasure)
      : rows_(rows),
        memory_index_(memory_index),
        erasure_(std::move(erasure)),
        tag_(rows_.blind(erasure_.subject_id)) {
    then(&ErasureJob::begin, &ErasureJob::finish);
  }

 private:
  void begin() {
    const std::vector<std::string> holds = legal_holds_.on(rows_, erasure_.subject_id);
    for (const std::string& id : holds)
      retained_.push_back({"subject", id, id == erasure_.subject_id ? "legal_hold" : "misplaced_legal_hold"});
    if (!holds.empty()) return;
    ask(ToCatalog{StartErasure{erasure_}});
    then(&ErasureJob::archive_agents, &ErasureJob::revisit_missions, &ErasureJob::stop_runs,
         &ErasureJob::delete_redacted, &ErasureJob::erase_shared_streams, &ErasureJob::erase_registrations,
         &ErasureJob::purge_missions, &ErasureJob::purge_files);
  }

  void finish() {
    ask(ToCatalog{FinishErasure{erasure_, std::move(retained_)}},
        [this](const Json& manifest) { result_ = manifest; });
  }

  /// An agent whose directives are about to go must start no more runs.
  void archive_agents() {
    for (const Agent& agent : storage::select<Agent>(rows_, {"subject", tag_})) {
      if (agent.subject_ids.size() == 1) ask(ToTree{agent.root_agent_id, RetireAgent{agent.id}});
    }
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

  void stop_runs() {
    const auto tagged = storage::select<Run>(rows_, {"subject", tag_});
    auto touched = storage::select<Run>(rows_, {"touched", tag_});
    std::ranges::move(continuations(), std::back_inserter(touched));
    for (const Run& run : tagged) {
      if (run.subject_ids.size() == 1) {
        doomed_[run.id] = run.root_agent_id;
      } else {
        ask(ToRun{run.id, UntagRun{erasure_}});
      }
    }
    for (const Run& run : touched) {
      if (legal_holds_.cover_any(rows_, run.subject_ids)) {
        retained_.push_back({"run", run.id, "legal_hold"});
      } else {
        doomed_[run.id] = run.root_agent_id;
      }
    }
    for (const auto& [id, tree] : doomed_) ask(ToRun{id, CancelRun{"subject_erased", false}});
    // A run may spawn or tag another until it is stopped, and be forked until it is erased.
    if (!doomed_.empty() || !tagged.empty()) then(&ErasureJob::stop_runs);
    then(&ErasureJob::find_remains, &ErasureJob::erase_runs);
  }

  /// What runs have left is dealt with before the runs, which are how an interrupted erasure finds it again.
  void find_remains() {
    for (const auto& [id, tree] : doomed_) {
      const Remains remains = remains_of(rows_, id, erasure_.subject_id);
      note(id, remains);
      for (const std::string& record : remains.to_erase) {
        results_[tree].insert(record);
        if (record.starts_with("agt_")) ask(ToTree{tree, RetireAgent{record}});
      }
    }
    save_notes();
    if (!results_.empty()) then(&ErasureJob::erase_shared_streams);
  }

  void erase_runs() {
    for (const auto& [id, tree] : std::exchange(doomed_, {})) ask(ToRun{id, EraseRun{erasure_}});
  }

  void note(const std::string& run_id, const Remains& remains) {
    if (remains.is_mission) missions_.push_back(run_id);
    std::ranges::copy(remains.retained, std::back_inserter(retained_));
  }

  void save_notes() {
    ask(ToCatalog{NoteRemains{erasure_, std::exchange(retained_, {}), std::exchange(missions_, {})}});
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
    for (const std::string& id : ids) ask(ToCatalog{EraseRegistration{erasure_, id}});
  }

  /// What an earlier erasure redacted has lost its tag, and is found through that erasure's manifest.
  void delete_redacted() {
    if (erasure_.mode != EraseMode::hard_delete) return;
    for (const std::string& id : listed_earlier(Manifest::Fate::redacted)) delete_record(id);
  }

  void delete_record(const std::string& id) {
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
    if (const auto run = storage::get<Run>(rows_, id); run && run->goal == kRedacted)
      ask(ToRun{id, EraseRun{erasure_}});
  }

  void erase_shared_streams() {
    for (const std::string& stream : streams_of_subject(rows_, erasure_.subject_id))
      results_.try_emplace(stream);
    results_.erase(std::string(ToCatalog::stream));
    for (auto& [stream, ids] : std::exchange(results_, {}))
      ask(ToTree{stream, EraseRecords{erasure_, std::move(ids)}});
  }

  void purge_missions() {
    memory_index_.forget();
    if (auto missions = storage::erased_missions(rows_, {"subject", tag_}); !missions.empty())
      ask(EraseWorkspaces{std::move(missions)},
          [this](const Json& absent) { absent_nodes_ = from_json<Names>(absent); });
  }

  void purge_files() {
    ask(PurgeFiles{}, [this](const Json& absent) {
      for (const std::string& replica : from_json<Names>(absent))
        retained_.push_back({"replica", replica, "erased_when_it_returns"});
      for (const std::string& node : absent_nodes_)
        retained_.push_back({"node", node, "erased_when_it_returns"});
      for (const Backup& backup : storage::select<Backup>(rows_, {}))
        retained_.push_back({"backup", backup.folder, "made_before_the_erasure"});
    });
  }

  using Names = std::vector<std::string>;

  const storage::Reader& rows_;
  MemoryIndex& memory_index_;
  const Erasure erasure_;
  const std::string tag_;
  LegalHolds legal_holds_;
  std::vector<Retained> retained_;                        ///< not yet in the manifest
  std::vector<std::string> missions_;                     ///< not yet noted as erased
  std::map<std::string, std::set<std::string>> results_;  ///< untagged records to erase, by tree
  std::map<std::string, std::string> doomed_;  ///< the runs to erase in this round, with their trees
  Names absent_nodes_;
};

}  // namespace

std::unique_ptr<KeeperJob> erasure_job(const storage::Reader& durable, MemoryIndex& memory_index,
                                       Erasure erasure) {
  return std::make_unique<ErasureJob>(durable, memory_index, std::move(erasure));
}

}  // namespace helix::node
