#include "storage/record/export_reader.hpp"

#include <boost/algorithm/hex.hpp>

#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"

namespace helix::storage {
namespace {

constexpr std::size_t kMaxLineBytes = 256 << 20;
/// A value from outside, at its deepest, lies a few levels down in an event.
constexpr unsigned kMaxLineDepth = 2 * kMaxJsonDepth;
constexpr std::string_view kEventStart = R"({"event_id":)";

void demand(bool holds, std::string_view otherwise) {
  if (!holds) throw Error(ErrorKind::parse_error, std::string(otherwise));
}

/// `JsonDoc::parse` would refuse an event that holds the deepest value that it accepts.
JsonDoc parse_line(std::string_view line) {
  unsigned depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '"') quoted = !quoted;
    if (quoted && c == '\\') ++at;
    if (!quoted && (c == '{' || c == '[')) demand(++depth <= kMaxLineDepth, "it nests too deeply");
    if (!quoted && (c == '}' || c == ']')) --depth;
  }
  auto parsed = try_result([&] { return JsonDoc::trusted(line); });
  demand(parsed.ok() && line.find('\0') == std::string_view::npos, "it is not JSON");
  return parsed.value();
}

/// The bytes of an event's line, from which its `SealedEvent` is made.
struct EventLine {
  std::string wire;
  std::string proof;
  std::size_t content_at = 0;
  bool erased = false;

  EventLine(std::string_view line, const JsonDoc& parsed)
      : wire(std::string(line.substr(0, line.rfind(R"(,"content_at":)"))) + '}'),
        content_at(from_json<std::size_t>(parsed["content_at"], "content_at")),
        erased(parsed["digest"].exists()) {
    const std::string_view hex = parsed[erased ? "digest" : "salt"].view();
    demand(hex.size() == (erased ? 64 : 32) &&
               hex.find_first_not_of("0123456789abcdef") == std::string_view::npos,
           "the event has no salt or digest");
    boost::algorithm::unhex(hex, std::back_inserter(proof));
  }

  SealedEvent sealed(std::uint64_t seq) const { return {seq, wire, content_at, erased, proof}; }
};

}  // namespace

void ExportReader::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    line_ += bytes.substr(0, end);
    if (line_.size() > kMaxLineBytes) fail(ErrorKind::parse_error, "line {}: it is too long", lines_ + 1);
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    take_line();
  }
}

ExportSummary ExportReader::finish() {
  if (!line_.empty()) take_line();
  if (!closed_) fail(ErrorKind::parse_error, "it is cut off after line {}", lines_);
  return summary_;
}

void ExportReader::take_line() {
  ++lines_;
  const auto taken = try_result([this] {
    demand(!closed_, "it follows the export's end");
    agenda_&& line_.starts_with(kEventStart) ? take_event(line_) : take_record(line_);
  });
  if (!taken.ok()) fail(ErrorKind::parse_error, "line {}: {}", lines_, taken.error().what());
  line_ += '\n';
  if (!closed_) digest_.add(line_);
  line_.clear();
}

void ExportReader::take_record(std::string_view line) {
  const JsonDoc parsed = parse_line(line);
  const std::string_view record = parsed["record"].view();
  if (!agenda_) {
    demand(record == ExportHeader::kRecord, "it is not the header of a Helix export");
    if (const auto format = parsed["format"].integer(); format != kExportFormat)
      fail(ErrorKind::parse_error, "the export has format {}, and this version reads format {}", format,
           kExportFormat);
    return take_header(from_json<ExportHeader>(parsed));
  }
  if (record == ExportSeal::kRecord) return take_seal(from_json<ExportSeal>(parsed));
  if (record == ExportBytes::kRecord) return take_bytes(from_json<ExportBytes>(parsed));
  demand(!run_, "the events above have no seal");
  demand(!artifact_, "the artifact above is cut short");
  if (record == ExportArtifact::kRecord) return take_artifact(from_json<Artifact>(parsed));
  if (record == ExportEnd::kRecord) return take_end(line, from_json<ExportEnd>(parsed));
  demand(record == ExportGone::kRecord, "it is no line that Helix writes");
  demand(summary_.runs > 0, "the run is missing");
  expect(summary_.gone.emplace_back(from_json<ExportGone>(parsed).id));
  agenda_->pop();
}

void ExportReader::take_header(const ExportHeader& header) {
  summary_ = {header.run_id, header.public_key, header.exported_at, true};
  agenda_.emplace(header.run_id);
}

void ExportReader::expect(std::string_view id) const {
  if (agenda_->empty()) fail(ErrorKind::parse_error, "no event names {}", one_line(id, 80));
  if (agenda_->next() != id)
    fail(ErrorKind::parse_error, "{} should come here", one_line(agenda_->next(), 80));
  demand(is_plain_id(id), "it has a malformed id");
}

void ExportReader::take_event(std::string_view line) {
  const JsonDoc parsed = parse_line(line);
  const std::string run_id = parsed["run_id"].string();
  demand(!artifact_, "the artifact above is cut short");
  expect(run_id);
  if (!run_) run_ = OpenRun{};
  const std::uint64_t seq = run_->head.seq + 1;
  if (parsed["event_id"].view() != event_id(run_id, seq))
    fail(ErrorKind::parse_error, "{} should come here", event_id(run_id, seq));

  const std::string_view type = parsed["type"].view();
  const std::string head = event_head(run_id, seq, type, from_json<Time>(parsed["emitted_at"], "emitted_at"));
  const EventLine bytes(line, parsed);
  const SealedEvent event = bytes.sealed(seq);
  demand(is_plain_id(type) && event.wire.starts_with(head) && event.wire.ends_with("}}") &&
             event.content_at >= head.size() && event.content_at <= event.wire.size() - 2 &&
             export_line(event) == line,
         "the event is not in the form that Helix writes");
  demand((seq == 1) == (type == RunStarted::kType), "a run begins, once, with run.started");
  if (event.erased) {
    demand(event.content().text() == R"({"erased":true})", "an erased event has content");
    run_->blanked.insert(seq);
    ++summary_.erased_events;
  }
  if (type == ContentErased::kType) take_erasure(event);
  run_->ended = run_->ended || type == RunEnded::kType;
  run_->head = {seq, event.hash(run_->head.hash)};
  ++summary_.events;
  agenda_->note(event);
  if (visit_) visit_(run_id, event);
}

void ExportReader::take_erasure(const SealedEvent& event) {
  const auto erasure = from_json<ContentErased>(JsonDoc::parse(event.envelope().text()));
  check_signature("erasure", erasure_statement(agenda_->next(), run_->head, erasure), erasure.signature);
  std::set<std::uint64_t>& blanked = run_->blanked;
  for (std::size_t at = 0; at + 1 < erasure.blanked.size(); at += 2) {
    const auto [first, last] = std::pair(erasure.blanked[at], erasure.blanked[at + 1]);
    demand(first <= last && last < event.seq, "the erasure names events that are not before it");
    blanked.erase(blanked.lower_bound(first), blanked.upper_bound(last));
  }
}

void ExportReader::take_seal(const ExportSeal& seal) {
  demand(run_.has_value(), "the seal follows no event");
  expect(seal.run_id);
  check_signature("seal", seal.statement(), seal.signature);
  if (seal.count != run_->head.seq)
    fail(ErrorKind::parse_error, "{} was sealed with {} events, and has {}", seal.run_id, seal.count,
         run_->head.seq);
  if (seal.head != to_hex(run_->head.hash))
    fail(ErrorKind::parse_error, "an event of {} was altered", seal.run_id);
  demand(seal.ended == run_->ended, "the seal and the events differ on whether the run ended");
  if (!run_->blanked.empty()) {
    fail(ErrorKind::parse_error, "{} was blanked without a signed erasure",
         event_id(seal.run_id, *run_->blanked.begin()));
  }
  summary_.ended = summary_.ended && seal.ended;
  ++summary_.runs;
  run_.reset();
  agenda_->pop();
}

void ExportReader::take_artifact(const Artifact& artifact) {
  expect(artifact.id);
  demand(!agenda_->next_is_run(), "it has a run's id");
  ++summary_.artifacts;
  if (artifact.size_bytes == 0) return agenda_->pop();
  artifact_ = OpenArtifact{artifact.size_bytes, artifact.sha256};
}

void ExportReader::take_bytes(const ExportBytes& bytes) {
  const auto piece = from_base64(bytes.base64);
  demand(artifact_ && piece && piece->size() <= artifact_->bytes_left, "its bytes belong to no artifact");
  artifact_->digest.add(*piece);
  artifact_->bytes_left -= piece->size();
  if (artifact_->bytes_left > 0) return;
  if (artifact_->digest.hex() != artifact_->sha256)
    fail(ErrorKind::parse_error, "{} was altered", agenda_->next());
  artifact_.reset();
  agenda_->pop();
}

void ExportReader::take_end(std::string_view line, const ExportEnd& end) {
  if (!agenda_->empty()) fail(ErrorKind::parse_error, "{} is missing", one_line(agenda_->next(), 80));
  demand(export_line(end) == line, "the end is not in the form that Helix writes");
  check_signature("end", end.statement(), end.signature);
  demand(end.sha256 == digest_.hex(), "a line above was altered");
  closed_ = true;
}

void ExportReader::check_signature(std::string_view what, const std::string& statement,
                                   const std::string& signature) const {
  // Several texts decode to the same bytes, and only one is the node's.
  const std::string bytes = from_base64(signature).value_or("");
  if (to_base64(bytes) != signature ||
      !is_signed(from_base64(summary_.public_key).value_or(""), statement, bytes))
    fail(ErrorKind::parse_error, "the {}'s signature is wrong", what);
}

ExportSummary read_export(std::string_view bytes, ExportVisitor visit) {
  ExportReader reader(std::move(visit));
  reader.feed(bytes);
  return reader.finish();
}

}  // namespace helix::storage
