#pragma once

/// The lines of an export, as its writer and its reader share them. docs/record.md gives the bytes.

#include <deque>

#include "protocol/events/run.hpp"
#include "protocol/tree_records.hpp"
#include "storage/chunk.hpp"

namespace helix::storage {

inline constexpr int kExportFormat = 1;

/// The first line.
struct ExportHeader {
  static constexpr std::string_view kRecord = "export";
  int format = kExportFormat;
  std::string run_id;
  std::string public_key;
  Time exported_at;

  HELIX_FIELDS(REQUIRED(format, run_id, public_key, exported_at))
};

/// Follows a run's events. It holds no content, and can be kept apart from them as a receipt.
struct ExportSeal {
  static constexpr std::string_view kRecord = "seal";
  std::string run_id;
  std::uint64_t count = 0;
  std::string head;
  bool ended = false;
  std::string signature;

  std::string statement() const {
    return fmt::format("helix run\n{}\n{}\n{}\n{}", run_id, count, head, ended);
  }

  HELIX_FIELDS(REQUIRED(run_id, count, head, ended, signature))
};

struct ExportArtifact : Artifact {
  static constexpr std::string_view kRecord = "artifact";
};

/// The next piece of the artifact above.
struct ExportBytes {
  static constexpr std::string_view kRecord = "bytes";
  std::string base64;

  HELIX_FIELDS(REQUIRED(base64))
};

/// Stands for an artifact or a child run that has been deleted.
struct ExportGone {
  static constexpr std::string_view kRecord = "gone";
  std::string id;

  HELIX_FIELDS(REQUIRED(id))
};

/// The last line.
struct ExportEnd {
  static constexpr std::string_view kRecord = "end";
  std::string sha256;  ///< of every byte before this line
  std::string signature;

  std::string statement() const { return "helix export\n" + sha256; }

  HELIX_FIELDS(REQUIRED(sha256, signature))
};

/// The line of one of the records above, without its newline.
template <class T>
std::string export_line(const T& record) {
  return merged(json_object("record", T::kRecord), to_json(record)).text();
}

/// The event as it is streamed, with what its hash needs as two more members.
std::string export_line(const SealedEvent& event);

/// What an export must still show, in order: a run, then the artifacts and children that its events name.
class ExportAgenda {
 public:
  explicit ExportAgenda(std::string run_id) : ids_{std::move(run_id)} {}

  bool empty() const { return ids_.empty(); }
  const std::string& next() const { return ids_.front(); }
  bool next_is_run() const { return next().starts_with("run_"); }
  void pop() { ids_.pop_front(); }

  /// Adds what the event names, if anything.
  void note(const SealedEvent& event);

 private:
  std::deque<std::string> ids_;
};

/// What the node signs in `content.erased`; `head` is the stream's before that event.
std::string erasure_statement(std::string_view stream, const Head& head, const ContentErased& erased);

}  // namespace helix::storage
