#include "actors/api/handlers.hpp"
#include "actors/subjects/eraser.hpp"
#include "actors/subjects/registry.hpp"
#include "actors/tree/subject_ids.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "storage/blobs.hpp"
#include "storage/streams.hpp"

namespace helix::actors::api {
namespace {

constexpr std::size_t kContentPreviewBytes = 200;

/// The subject's records of one kind, each with what `more` adds to it.
template <class T>
std::vector<Json> records_of(const Call& call, const Subject& subject,
                             const std::function<Json(const T&)>& more = {}) {
  std::vector<Json> records;
  for (const T& record : storage::select<T>(call.rows, {"subject", subject.id, true})) {
    if constexpr (std::same_as<T, MemoryRecord>) {
      if (record.is_expired(now())) continue;
    }
    records.push_back(merged(merged(to_json(record), json_object("aepId", record.id)),
                             more ? more(record) : Json::empty_object()));
  }
  return records;
}

Json artifact_content(const Call& call, const Artifact& artifact, bool whole) {
  const std::string bytes = storage::read_blob(
      call.rows, artifact.id, whole ? artifact.size_bytes : std::min<std::size_t>(artifact.size_bytes, 1));
  const std::string shown = whole ? bytes : clip(bytes, kContentPreviewBytes);
  const bool binary = valid_utf8(shown) != shown;
  if (!whole) return json_object("content_preview", binary ? "" : shown, "has_binary_bytes", binary);
  return json_object("content", binary ? "" : bytes, "bytes_base64",
                     binary ? std::optional(to_base64(bytes)) : std::nullopt);
}

Json run_events(const Call& call, const Run& run) {
  // The events of a shared run tell of other subjects too.
  if (run.subject_ids.size() > 1) return Json::empty_object();
  JsonWriter out;
  out.begin_object();
  out.key("events");
  out.begin_array();
  storage::read_events(call.rows, run.id, 0, [&](const storage::SealedEvent& event) {
    out.raw(event.wire);
    return true;
  });
  out.end_array();
  out.end_object();
  return out.take();
}

/// The flat shape that the TypeScript SDK declares, and the nested one that the reference runtime sends.
Json dossier(const Call& call, bool whole) {
  const Subject subject = require_subject(call.rows, call.text("subject_id"));
  const auto agents = records_of<Agent>(call, subject);
  const auto runs = records_of<Run>(
      call, subject, [&](const Run& run) { return whole ? run_events(call, run) : Json::empty_object(); });
  const auto artifacts = records_of<Artifact>(
      call, subject, [&](const Artifact& artifact) { return artifact_content(call, artifact, whole); });
  const auto memory = records_of<MemoryRecord>(call, subject);
  const auto messages = records_of<Message>(call, subject);
  const Time time = now();
  return json_object("subject_id", subject.subject_id, "metadata", subject.metadata, "legal_hold",
                     subject.legal_hold, "records",
                     json_object("agents", agents, "runs", runs, "artifacts", artifacts, "memory", memory,
                                 "messages", messages),
                     "counts",
                     json_object("agents", agents.size(), "runs", runs.size(), "artifacts", artifacts.size(),
                                 "memory", memory.size(), "messages", messages.size()),
                     "agents", agents, "runs", runs, "artifacts", artifacts, "memory_records", memory,
                     "messages", messages, "prompt_history", records_of<PromptHistoryEntry>(call, subject),
                     whole ? "exported_at" : "fetched_at", time, "generated_at", time);
}

Json subject_view(Subject subject) {
  subject.id = subject.subject_id;
  return to_json(subject);
}

}  // namespace

void read_subject(const Call& call) { call.reply(dossier(call, false)); }

void export_subject(const Call& call) {
  call.reply(merged(dossier(call, true), json_object("portable_format_version", "1")));
}

void erase_subject(const Call& call) {
  const Subject subject = require_subject(call.rows, call.text("subject_id"));
  const auto mode = call.param<std::optional<EraseMode>>("mode").value_or(EraseMode::redact);
  call.services.eraser->erase({new_id("ers"), subject.subject_id, mode, call.caller.name}, call.reply);
}

void register_subject(const Call& call) {
  std::string id = call.optional_text("aepId").value_or("");
  if (!id.starts_with("sub_")) id = new_id("sub");
  check_subject_ids({id});
  call.transact(kCatalogStream,
                [id, metadata = call.param<std::optional<Json>>("metadata"),
                 hold = call.param<std::optional<bool>>("legalHold"), caller = call.caller](Ledger& catalog) {
                  const auto before = storage::get<Subject>(catalog.rows(), catalog.rows().blind(id));
                  Subject subject = before.value_or(new_subject(catalog.rows(), id, catalog.now()));
                  // A legal hold decides whether data can be erased, and the answer shows what was
                  // registered.
                  if (hold.value_or(subject.legal_hold) != subject.legal_hold)
                    caller.require("subject.erase");
                  if (before) caller.require("subject.read");
                  subject.legal_hold = hold.value_or(subject.legal_hold);
                  subject.metadata = metadata.value_or(subject.metadata);
                  subject.updated_at = catalog.now();
                  catalog.save("subject.registered", subject, before ? &*before : nullptr);
                  return subject_view(subject);
                });
}

void list_subjects(const Call& call) {
  std::vector<Json> subjects;
  for (Subject& subject : storage::select<Subject>(call.rows, {}))
    subjects.push_back(subject_view(std::move(subject)));
  call.reply(to_json(subjects));
}

}  // namespace helix::actors::api
