#include "actors/tree/erasure.hpp"

#include "actors/tree/subjects.hpp"
#include "actors/tree/tree_decider.hpp"
#include "storage/blobs.hpp"
#include "storage/record/export_format.hpp"
#include "storage/streams.hpp"

namespace helix::actors {
namespace {

/// Call it last: the ledger's own new events must already be free of the subject's text.
void blank_ledger(Ledger& ledger, const Erasure& erasure, const Pick& pick) {
  if (const auto erased = blank(ledger.transaction(), ledger.stream(), ledger.head(), erasure, pick)) {
    ledger.append(draft_of(*erased));
  }
}

void redact(const Tree& /*tree*/, Agent& agent) {
  agent.name = agent.constitution.immutable_directives = agent.constitution.mutable_prompt = kRedacted;
  agent.metadata = Json::empty_object();
  agent.external_mcp_servers.clear();
}

void redact(const Tree& tree, MemoryRecord& record) {
  record.tombstone = storage::memory_hashes(tree.rows(), record);
  record.space = record.key = kRedacted;
  record.value = redacted_value();
}

void redact(const Tree& /*tree*/, Message& message) { message.body = redacted_value(); }

void redact(const Tree& /*tree*/, Artifact& artifact) {
  artifact.name = kRedacted;
  artifact.mime_type = "application/octet-stream";
  artifact.size_bytes = 0;
  artifact.sha256.clear();
}

void redact(const Tree& /*tree*/, PromptHistoryEntry& entry) { entry.diff = entry.reason = kRedacted; }

void redact(const Tree& /*tree*/, PromptChange& change) {
  change.content = change.diff = change.reason = kRedacted;
  change.pending = false;
}

class TreeErasure {
 public:
  TreeErasure(Tree& tree, const Erasure& erasure)
      : tree_(tree), erasure_(erasure), manifest_(tree.rows(), erasure) {}

  void run(const std::set<std::string>& results) {
    // Versions that were overwritten or deleted are in no index, so the stream itself is searched.
    const std::string tag = to_json(erasure_.subject_id).text();
    std::set<std::string> ids;
    storage::read_events(tree_.rows(), tree_.stream(), 0, [&](const storage::SealedEvent& sealed) {
      if (sealed.wire.find(tag) == std::string_view::npos) return true;
      const Event event = sealed.event();
      for (const JsonView subject : event.payload()["record"]["subject_ids"].items()) {
        if (subject.view() != erasure_.subject_id) continue;
        tagged_versions_.insert(event.seq());
        ids.insert(event.payload()["id"].string());
      }
      return true;
    });
    const std::set<std::string> orphans =
        loses_its_root(results) ? untagged_memory() : std::set<std::string>();
    for (const std::string& id : ids) settle(id, false);
    for (const std::string& id : orphans) settle(id, true);
    for (const std::string& id : results) settle(id, true);
    blank_ledger(tree_, erasure_, [this](const Event& event) {
      const std::string id = event.payload()["id"].string();
      if (!erased_.contains(id)) return tagged_versions_.contains(event.seq()) && !shared_.contains(id);
      // An earlier version of the record may be someone else's.
      return !is_held(
          from_json<std::optional<std::vector<std::string>>>(event.payload()["record"]["subject_ids"])
              .value_or(std::vector<std::string>()));
    });
  }

 private:
  bool is_held(std::vector<std::string> subject_ids) {
    std::erase(subject_ids, erasure_.subject_id);
    return legal_holds_.cover_any(tree_.rows(), subject_ids);
  }

  bool loses_its_root(const std::set<std::string>& results) const {
    const auto root = storage::get<Agent>(tree_.rows(), tree_.stream());
    return root && (results.contains(root->id) || root->subject_ids == std::vector{erasure_.subject_id});
  }

  /// Memory that names nobody, in the tree of an agent that is the subject's, is the subject's.
  std::set<std::string> untagged_memory() {
    std::set<std::string> ids;
    storage::read_events(tree_.rows(), tree_.stream(), 0, [&](const storage::SealedEvent& sealed) {
      const Event event = sealed.event();
      std::string id = event.payload()["id"].string();
      const JsonView version = event.payload()["record"];
      if (!id.starts_with("mem_") || !version.is_object() ||
          !from_json<MemoryRecord>(version).subject_ids.empty())
        return true;
      tagged_versions_.insert(event.seq());
      const auto record = storage::get<MemoryRecord>(tree_.rows(), id);
      if (!record || (record->subject_ids.empty() && !record->tombstone)) ids.insert(std::move(id));
      return true;
    });
    return ids;
  }

  void settle(const std::string& id, bool whatever_its_tags) {
    if (id.starts_with("agt_")) settle<Agent>(id, whatever_its_tags);
    if (id.starts_with("mem_")) settle<MemoryRecord>(id, whatever_its_tags);
    if (id.starts_with("msg_")) settle<Message>(id, whatever_its_tags);
    if (id.starts_with("art_")) settle<Artifact>(id, whatever_its_tags);
    if (id.starts_with("phe_")) settle<PromptHistoryEntry>(id, whatever_its_tags);
    if (id.starts_with("pch_")) settle<PromptChange>(id, whatever_its_tags);
  }

  template <class T>
  void settle(const std::string& id, bool whatever_its_tags) {
    const auto record = storage::get<T>(tree_.rows(), id);
    if (!record) erased_.insert(id);
    if (record && whatever_its_tags) return erase(*record);
    if (!record || std::ranges::count(record->subject_ids, erasure_.subject_id) == 0) return;
    if (record->subject_ids.size() == 1) return erase(*record);
    shared_.insert(id);
    tree_.update("record.untagged", *record, [this](T& kept) {
      std::erase(kept.subject_ids, erasure_.subject_id);
      if constexpr (requires { kept.subject_id; }) kept.subject_id = kept.subject_ids.front();
      if constexpr (requires { kept.lost_a_tag; }) kept.lost_a_tag = true;
    });
    manifest_.add_shared(storage::Table<T>::kName, id);
  }

  template <class T>
  void erase(const T& record) {
    // It goes with its agent or its run, and may be about someone else.
    if (is_held(record.subject_ids))
      return manifest_.add(Manifest::Fate::retained, storage::Table<T>::kName, record.id, "legal_hold");
    if (!erased_.insert(record.id).second) return;
    erase_dependents(record);
    manifest_.add_erased(erasure_.mode, storage::Table<T>::kName, record.id);
    if (erasure_.mode == EraseMode::hard_delete) return tree_.remove("record.erased", record);
    tree_.update("record.redacted", record, [this](T& kept) {
      redact(tree_, kept);
      kept.subject_ids.clear();
      if constexpr (requires { kept.subject_id; }) kept.subject_id.reset();
    });
  }

  void erase_dependents(const auto& /*record*/) {}

  void erase_dependents(const Artifact& artifact) {
    storage::remove_blob(tree_.rows(), artifact.id, artifact.size_bytes);
  }

  void erase_dependents(const Agent& agent) {
    for (const auto& entry : storage::select<PromptHistoryEntry>(tree_.rows(), {"agent", agent.id}))
      erase(entry);
    for (const auto& change : storage::select<PromptChange>(tree_.rows(), {"agent", agent.id})) erase(change);
    if (const auto credentials = storage::get<AgentCredentials>(tree_.rows(), agent.id))
      tree_.remove("record.erased", *credentials);
  }

  /// An edit that a tagged run made may live on in the prompt of an agent that is not the subject's.
  void erase_dependents(const PromptHistoryEntry& entry) {
    if (!erased_.contains(entry.agent_id))
      manifest_.add(Manifest::Fate::retained, "agent", entry.agent_id, "prompt_edited_by_an_erased_run");
  }

  Tree& tree_;
  const Erasure& erasure_;
  Manifest manifest_;
  LegalHolds legal_holds_;
  std::set<std::uint64_t> tagged_versions_;
  std::set<std::string> erased_;
  std::set<std::string> shared_;
};

}  // namespace

std::optional<ContentErased> blank(Transaction& transaction, const std::string& stream,
                                   const storage::Head& head, const Erasure& erasure, const Pick& pick) {
  ContentErased erased{erasure.id};
  for (const std::uint64_t seq : storage::erase_content(transaction.batch(), stream, pick)) {
    if (!erased.blanked.empty() && erased.blanked.back() + 1 == seq) {
      erased.blanked.back() = seq;
    } else {
      erased.blanked.insert(erased.blanked.end(), {seq, seq});
    }
  }
  if (erased.blanked.empty()) return std::nullopt;
  erased.signature = transaction.keys().sign(storage::erasure_statement(stream, head, erased));
  return erased;
}

void delete_artifact(Tree& tree, const Artifact& artifact) {
  tree.remove("artifact.deleted", artifact);
  storage::remove_blob(tree.rows(), artifact.id, artifact.size_bytes);
}

Json TreeDecider::decide(Tree& tree, const EraseRecords& erase) {
  TreeErasure(tree, erase.erasure).run(erase.also);
  return {};
}

void erase_registration(Ledger& catalog, const Erasure& erasure, const std::string& subject_id) {
  const auto subject = storage::get<Subject>(catalog.rows(), catalog.rows().blind(subject_id));
  if (!subject) return;
  catalog.update("subject.redacted", *subject, [](Subject& kept) { kept.metadata = Json::empty_object(); });
  blank_ledger(catalog, erasure,
               [&](const Event& event) { return event.payload()["id"].view() == subject->id; });
}

}  // namespace helix::actors
