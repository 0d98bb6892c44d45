#pragma once

#include <set>

#include "protocol/base/crypto.hpp"
#include "storage/record/export_format.hpp"

namespace helix::storage {

/// What a sound export holds.
struct ExportSummary {
  std::string run_id;
  std::string public_key;  ///< as the file gives it: whether to trust it is the caller's question
  Time exported_at;
  bool ended = false;  ///< every run in it had
  std::uint64_t runs = 0;
  std::uint64_t events = 0;
  std::uint64_t erased_events = 0;
  std::uint64_t artifacts = 0;
  std::vector<std::string> gone;

  HELIX_FIELDS(run_id, public_key, exported_at, ended, runs, events, erased_events, artifacts, gone)
};

/// Is shown each event, with its run's id, before the file is known to be sound. The event is well formed
/// whatever the file holds.
using ExportVisitor = std::function<void(const std::string& run_id, const SealedEvent& event)>;

/// Checks an export as its bytes arrive, holding one line at a time. It trusts nothing in them. Both methods
/// throw at the first fault, naming its line.
class ExportReader {
 public:
  explicit ExportReader(ExportVisitor visit = {}) : visit_(std::move(visit)) {}

  void feed(std::string_view bytes);
  ExportSummary finish();

 private:
  struct OpenRun {
    Head head;
    bool ended = false;
    std::set<std::uint64_t> blanked;  ///< those that no erasure has yet accounted for
  };
  struct OpenArtifact {
    std::size_t bytes_left = 0;
    std::string sha256;
    Digest digest;
  };

  void take_line();
  void take_record(std::string_view line);
  void take_header(const ExportHeader& header);
  void take_event(std::string_view line);
  void take_erasure(const SealedEvent& event);
  void take_seal(const ExportSeal& seal);
  void take_artifact(const Artifact& artifact);
  void take_bytes(const ExportBytes& bytes);
  void take_end(std::string_view line, const ExportEnd& end);
  /// Throws unless `id` is what must come next.
  void expect(std::string_view id) const;
  void check_signature(std::string_view what, const std::string& statement,
                       const std::string& signature) const;

  const ExportVisitor visit_;
  std::string line_;
  std::uint64_t lines_ = 0;
  Digest digest_;
  std::optional<ExportAgenda> agenda_;  ///< from the header on
  std::optional<OpenRun> run_;
  std::optional<OpenArtifact> artifact_;
  bool closed_ = false;
  ExportSummary summary_;
};

/// Checks a whole export.
ExportSummary read_export(std::string_view bytes, ExportVisitor visit = {});

}  // namespace helix::storage
