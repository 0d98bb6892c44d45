#include "node/record/remains.hpp"

#include <algorithm>

#include "protocol/base/text.hpp"
#include "protocol/events/agent.hpp"
#include "protocol/events/mission.hpp"
#include "protocol/events/run.hpp"
#include "storage/streams.hpp"

namespace helix::node {
namespace {

const std::string kMadeByIt = "made_by_a_run_that_saw_the_subject";
const std::string kDelivered = "delivered";

/// What a mission has put, or may have been about to put, beyond the data folder. A branch's name begins with
/// words of the goal, which must not outlive the erasure, so only its end is given.
class Deliveries {
 public:
  void apply(const Event& event) {
    const std::string_view type = event.type();
    const JsonView payload = event.payload();
    if (type == MissionSurveyed::kType) {
      root_ = payload["root"].string();
      remote_ = payload["remote_url"].string();
    } else if (type == CheckpointAccepted::kType) {
      head_ = payload["commit"].string();
    } else if (type == MissionJudged::kType) {
      has_branch_ = !head_.empty();
    } else if (type == PublishPrepared::kType) {
      is_prepared_ = may_be_pushing_ = true;
    } else if (type == HoldQueued::kType || type == HoldDecided::kType) {
      may_be_pushing_ = is_prepared_ && payload["decision"].view() == name_of(Decision::approve);
    } else if (type == PublishStarted::kType) {
      is_pushed_ = true;
    } else if (type == PublishEnded::kType) {
      may_be_pushing_ = false;
      pull_request_ = payload["url"].string();
    }
  }

  void list(const std::string& run_id, std::vector<Retained>& retained) const {
    constexpr std::size_t kIdDigits = 6;
    const std::string branch = "helix*" + to_lower(run_id.substr(run_id.size() - kIdDigits));
    if (has_branch_) retained.push_back({"branch", branch, kDelivered, root_});
    if (is_pushed_ || may_be_pushing_)
      retained.push_back({"pushed_branch", "refs/heads/" + branch, kDelivered, remote_});
    if (is_pushed_)
      retained.push_back(
          {"pull_request", pull_request_.empty() ? "head:" + branch : pull_request_, kDelivered, remote_});
  }

 private:
  std::string root_;
  std::string remote_;
  std::string head_;
  std::string pull_request_;
  bool has_branch_ = false;
  bool is_prepared_ = false;
  bool may_be_pushing_ = false;
  bool is_pushed_ = false;
};

class RemainsFinder {
 public:
  RemainsFinder(const storage::Reader& rows, const std::string& subject_id)
      : rows_(rows), subject_id_(subject_id) {}

  Remains find(const std::string& run_id) && {
    Deliveries deliveries;
    std::string agent_id;
    storage::read_events(rows_, run_id, 0, [&](const storage::SealedEvent& sealed) {
      const Event event = sealed.event();
      const std::string_view type = event.type();
      if (type == RunStarted::kType) agent_id = event.payload()["agent_id"].string();
      if (type == MemoryWritten::kType) note_written<MemoryRecord>(event.payload()["memory_id"].string());
      if (type == MessageSent::kType) note_written<Message>(event.payload()["message_id"].string());
      if (type == PromptModified::kType)
        found_.retained.push_back({"agent", agent_id, "prompt_edited_by_an_erased_run"});
      if (agent_id == kMissionAgent) deliveries.apply(event);
      return true;
    });
    found_.is_mission = agent_id == kMissionAgent;
    if (found_.is_mission) deliveries.list(run_id, found_.retained);
    if (const auto run = storage::get<Run>(rows_, run_id)) note_records(*run);
    return std::move(found_);
  }

 private:
  bool is_tagged(const auto& record) const { return std::ranges::count(record.subject_ids, subject_id_) > 0; }

  template <class T>
  void note_written(const std::string& id) {
    const auto record = storage::get<T>(rows_, id);
    // One that has been deleted is still in its tree's stream.
    if (!record) found_.to_erase.insert(id);
    if (record && !is_tagged(*record))
      found_.retained.push_back({std::string(storage::Table<T>::kName), id, kMadeByIt});
  }

  /// Long tool results, a mission's report, a subagent's directives and a proposed prompt are part of a run's
  /// events, and go with them. What its agent chose to save is kept.
  void note_records(const Run& run) {
    for (const Artifact& artifact : storage::select<Artifact>(rows_, {"run", run.id})) {
      if (artifact.size_bytes == 0 || is_tagged(artifact)) continue;
      if (found_.is_mission || JsonDoc(artifact.metadata)["call_id"].exists()) {
        found_.to_erase.insert(artifact.id);
      } else {
        found_.retained.push_back({"artifact", artifact.id, kMadeByIt});
      }
    }
    for (const PromptChange& change : storage::select<PromptChange>(rows_, {"agent", run.agent_id})) {
      if (change.run_id == run.id && !is_tagged(change)) found_.to_erase.insert(change.id);
    }
    if (run.ancestor_run_ids.empty()) return;
    const auto agent = storage::get<Agent>(rows_, run.agent_id);
    if (agent && !is_tagged(*agent)) found_.to_erase.insert(agent->id);
  }

  const storage::Reader& rows_;
  const std::string& subject_id_;
  Remains found_;
};

}  // namespace

Remains remains_of(const storage::Reader& rows, const std::string& run_id, const std::string& subject_id) {
  return RemainsFinder(rows, subject_id).find(run_id);
}

}  // namespace helix::node
