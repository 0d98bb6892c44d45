/// `subject.read`, `subject.export` and `subject.list`. Each answers in one piece up to a limit, and beyond
/// it only in pages, since a caller that has not asked for pages would take a part for the whole.

#include <charconv>

#include "actors/tree/subjects.hpp"
#include "node/api/methods.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "storage/blobs.hpp"
#include "storage/paging.hpp"
#include "storage/streams.hpp"

namespace helix::node {
namespace {

constexpr std::size_t kContentPreviewBytes = 200;
constexpr std::size_t kMaxUnpagedBytes = 32 << 20;

/// Where a page ends: in which list, at which record, and how much of its events or bytes has been given.
struct DossierCursor {
  std::size_t list = 0;
  std::string id;
  std::uint64_t given = 0;  ///< 0 for all

  static DossierCursor parse(std::string_view text) {
    DossierCursor cursor;
    const auto parts = split(text, ':');
    const auto read = [](std::string_view digits, auto& number) {
      return std::from_chars(digits.begin(), digits.end(), number).ec == std::errc();
    };
    if (parts.size() != 3 || !read(parts[0], cursor.list) || !read(parts[2], cursor.given))
      fail(ErrorKind::invalid_params, "cursor is not one that a page gave");
    cursor.id = parts[1];
    return cursor;
  }
  std::string text() const { return fmt::format("{}:{}:{}", list, id, given); }
};

/// Gathers a subject's records, list by list, until the answer is full.
class Dossier {
 public:
  Dossier(const Call& call, bool whole)
      : rows_(call.rows),
        subject_(require_subject(rows_, call.text("subject_id"))),
        now_(call.now),
        whole_(whole) {
    if (const auto cursor = call.optional_text("cursor")) from_ = DossierCursor::parse(*cursor);
    paged_ = from_ || call.flag("paged");
  }

  /// The flat shape that the TypeScript SDK declares, and the nested one that the reference runtime sends.
  Json json() {
    const Json agents = list<Agent>();
    const Json runs = list<Run>();
    const Json artifacts = list<Artifact>();
    const Json memory = list<MemoryRecord>();
    const Json messages = list<Message>();
    const Json prompts = list<PromptHistoryEntry>();
    return json_object("subject_id", subject_.subject_id, "metadata", subject_.metadata, "legal_hold",
                       subject_.legal_hold, "records",
                       json_object("agents", agents, "runs", runs, "artifacts", artifacts, "memory", memory,
                                   "messages", messages),
                       "counts", from_ ? Json{} : counts(), "agents", agents, "runs", runs, "artifacts",
                       artifacts, "memory_records", memory, "messages", messages, "prompt_history", prompts,
                       whole_ ? "exported_at" : "fetched_at", now_, "generated_at", now_, "next_cursor",
                       next_ ? std::optional(next_->text()) : std::nullopt);
  }

 private:
  storage::Query query(std::string after = {}) const {
    return {"subject", subject_.id, true, std::move(after)};
  }

  Json counts() const {
    std::size_t memory = 0;
    storage::scan<MemoryRecord>(rows_, query(), [&](const MemoryRecord& record) {
      memory += record.is_expired(now_) ? 0 : 1;
      return true;
    });
    return json_object("agents", storage::count<Agent>(rows_, query()), "runs",
                       storage::count<Run>(rows_, query()), "artifacts",
                       storage::count<Artifact>(rows_, query()), "memory", memory, "messages",
                       storage::count<Message>(rows_, query()));
  }

  /// Counts bytes of the answer, and says whether there is room for more.
  bool spend(std::size_t bytes) {
    bytes_ += bytes;
    if (paged_) return bytes_ < storage::kMaxListPageBytes;
    if (bytes_ <= kMaxUnpagedBytes) return true;
    fail(ErrorKind::ceiling_exceeded,
         "this subject has more than {} MiB of records: ask with `paged: true`, and follow `next_cursor`",
         kMaxUnpagedBytes >> 20);
  }

  template <class T>
  Json list() {
    const std::size_t number = lists_++;
    std::vector<Json> items;
    if (next_ || (from_ && from_->list > number)) return to_json(items);
    const auto add = [&](const T& record, std::uint64_t given) {
      if constexpr (std::same_as<T, MemoryRecord>) {
        if (record.is_expired(now_)) return true;
      }
      Json item = merged(to_json(record), json_object("aepId", record.id));
      spend(item.text().size());
      items.push_back(merged(std::move(item), content(record, given)));
      if (given > 0 || !spend(0)) next_ = {number, record.id, given};
      return !next_;
    };
    const DossierCursor from = from_ && from_->list == number ? *from_ : DossierCursor{};
    // A cursor is the caller's text, so the record that it names may be another subject's.
    const auto begun = from.given > 0 ? storage::get<T>(rows_, from.id) : std::nullopt;
    if (begun && std::ranges::count(begun->subject_ids, subject_.subject_id) > 0) add(*begun, from.given);
    if (!next_) storage::scan<T>(rows_, query(from.id), [&](const T& record) { return add(record, 0); });
    return to_json(items);
  }

  /// What goes with a record, from `given` on. That becomes how far the page got, or 0 at the end.
  static Json content(const auto& /*record*/, std::uint64_t& given) {
    given = 0;
    return Json::empty_object();
  }

  Json content(const Run& run, std::uint64_t& given) {
    const std::uint64_t after = std::exchange(given, 0);
    // The events of a shared run tell of other subjects too.
    if (!whole_ || run.subject_ids.size() > 1) return Json::empty_object();
    const std::uint64_t last = storage::read_head(rows_, run.id).seq;
    JsonWriter out;
    out.begin_object();
    out.key("events");
    out.begin_array();
    storage::read_events(rows_, run.id, after, [&](const storage::SealedEvent& event) {
      out.raw(event.wire);
      if (!spend(event.wire.size()) && event.seq < last) given = event.seq;
      return given == 0;
    });
    out.end_array();
    out.end_object();
    return out.take();
  }

  Json content(const Artifact& artifact, std::uint64_t& given) {
    const std::uint64_t offset = std::exchange(given, 0);
    if (!whole_) {
      const std::string shown =
          clip(storage::read_blob(rows_, artifact.id, std::min<std::size_t>(artifact.size_bytes, 1)),
               kContentPreviewBytes);
      const bool binary = valid_utf8(shown) != shown;
      spend(shown.size());
      return json_object("content_preview", binary ? "" : shown, "has_binary_bytes", binary);
    }
    const bool in_parts = paged_ && artifact.size_bytes > storage::kMaxListPageBytes;
    std::string bytes;
    for (bool room = true; offset + bytes.size() < artifact.size_bytes && (room || !in_parts);) {
      const std::string piece = storage::read_blob_piece(rows_, artifact.id, offset + bytes.size());
      room = spend(piece.size());
      bytes += piece;
    }
    if (offset + bytes.size() < artifact.size_bytes) given = offset + bytes.size();
    const bool binary = in_parts || valid_utf8(bytes) != bytes;
    Json shown = json_object("content", binary ? "" : bytes, "bytes_base64",
                             binary ? std::optional(to_base64(bytes)) : std::nullopt);
    // Encoding makes it longer.
    spend(shown.text().size() - bytes.size());
    return in_parts ? merged(std::move(shown), json_object("bytes_offset", offset)) : shown;
  }

  const storage::Reader& rows_;
  const Subject subject_;
  const Time now_;
  const bool whole_;
  bool paged_ = false;
  std::optional<DossierCursor> from_;
  std::optional<DossierCursor> next_;  ///< set once the page is full
  std::size_t lists_ = 0;
  std::size_t bytes_ = 0;
};

void read_subject(const Call& call) { call.reply(Dossier(call, false).json()); }

void export_subject(const Call& call) {
  call.reply(merged(Dossier(call, true).json(), json_object("portable_format_version", "1")));
}

void list_subjects(const Call& call) {
  const auto limit = call.param<std::optional<int>>("limit");
  if (limit && *limit < 1) fail(ErrorKind::invalid_params, "limit must be at least 1");
  const auto after = call.optional_text("after");
  std::vector<Json> subjects;
  std::size_t bytes = 0;
  storage::scan<Subject>(call.rows, {.after = after ? call.rows.blind(*after) : ""}, [&](Subject& subject) {
    bytes += subjects.emplace_back(subject_view(call.rows, subject)).text().size();
    if (limit) return std::ssize(subjects) < *limit && bytes < storage::kMaxListPageBytes;
    if (bytes <= kMaxUnpagedBytes) return true;
    fail(ErrorKind::ceiling_exceeded,
         "the subjects take more than {} MiB: call subject.list with `limit`, and then with the last one's "
         "id as `after`",
         kMaxUnpagedBytes >> 20);
  });
  call.reply(to_json(subjects));
}

}  // namespace

MethodRows dossier_methods() {
  return {
      {{"subject.read", "subject.read", "compliance.gdpr"},
       read_subject,
       "subject_id paged cursor",
       Extras::allowed},
      {{"subject.export", "subject.export", "compliance.gdpr"},
       export_subject,
       "subject_id paged cursor",
       Extras::allowed},
      {{"subject.list", "subject.read"}, list_subjects, "limit after"},
  };
}

}  // namespace helix::node
