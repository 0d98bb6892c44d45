#include "storage/record/export_writer.hpp"

#include "storage/blobs.hpp"
#include "storage/schema.hpp"
#include "storage/streams.hpp"

namespace helix::storage {
namespace {

constexpr std::size_t kPageBytes = 256 << 10;

}  // namespace

template <class T>
void ExportWriter::put(const T& record) {
  const std::string line = export_line(record) + '\n';
  digest_.add(line);
  page_ += line;
}

ExportWriter::ExportWriter(const DataFolder& signer, const std::string& run_id, Time time)
    : signer_(signer), agenda_(run_id) {
  put(ExportHeader{.run_id = run_id, .public_key = signer.public_key(), .exported_at = time});
}

Subscription::Page ExportWriter::next_page(const Reader& rows) {
  while (!agenda_.empty() && page_.size() < kPageBytes)
    agenda_.next_is_run() ? write_run(rows) : write_artifact(rows);
  if (agenda_.empty()) {
    ExportEnd end{digest_.hex()};
    end.signature = signer_.sign(end.statement());
    page_ += export_line(end) + '\n';
  }
  return {std::exchange(page_, {}), agenda_.empty()};
}

void ExportWriter::move_on() {
  agenda_.pop();
  done_ = 0;
}

void ExportWriter::write_run(const Reader& rows) {
  const std::string id = agenda_.next();
  const auto run = get<Run>(rows, id);
  if (!run) {
    if (done_ > 0) refuse_missing("run", id);
    put(ExportGone{id});
    return move_on();
  }
  read_events(rows, id, done_, [this](const SealedEvent& event) {
    put(event);
    agenda_.note(event);
    done_ = event.seq;
    return page_.size() < kPageBytes;
  });
  // The head as it was stored, not as it is computed now, so that damage to the store is not signed for.
  const Head head = read_head(rows, id);
  if (done_ < head.seq && page_.size() >= kPageBytes) return;
  ExportSeal seal{id, head.seq, to_hex(head.hash), !run->is_live()};
  seal.signature = signer_.sign(seal.statement());
  put(seal);
  move_on();
}

void ExportWriter::write_artifact(const Reader& rows) {
  const std::string id = agenda_.next();
  const auto artifact = get<Artifact>(rows, id);
  if (done_ == 0) artifact ? put(ExportArtifact{*artifact}) : put(ExportGone{id});
  const std::size_t size = artifact ? artifact->size_bytes : 0;
  if (done_ > 0 || size > 0) {
    const std::string piece = read_blob_piece(rows, id, done_);
    put(ExportBytes{to_base64(piece)});
    done_ += piece.size();
  }
  if (done_ >= size) move_on();
}

}  // namespace helix::storage
