#include "storage/record/export_format.hpp"

#include <fmt/format.h>

#include "protocol/base/crypto.hpp"

namespace helix::storage {

std::string export_line(const SealedEvent& event) {
  return fmt::format(R"({},"content_at":{},"{}":"{}"}})", event.wire.substr(0, event.wire.size() - 1),
                     event.content_at, event.erased ? "digest" : "salt", to_hex(event.proof));
}

void ExportAgenda::note(const SealedEvent& event) {
  const std::string_view type = event.event().type();
  if (type != SubagentSpawned::kType && type != ArtifactCreated::kType) return;
  const JsonDoc envelope = JsonDoc::parse(event.envelope().text());
  if (!envelope["inherited"].boolean())
    ids_.push_back(envelope[type == SubagentSpawned::kType ? "child_run_id" : "artifact_id"].string());
}

std::string erasure_statement(std::string_view stream, const Head& head, const ContentErased& erased) {
  return fmt::format("helix erasure\n{}\n{}\n{}\n{}\n{}", stream, head.seq, to_hex(head.hash),
                     erased.erasure_id, fmt::join(erased.blanked, ","));
}

}  // namespace helix::storage
