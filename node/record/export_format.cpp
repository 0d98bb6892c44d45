#include "node/record/export_format.hpp"

#include "protocol/base/crypto.hpp"
#include "protocol/events/run.hpp"

namespace helix::actors {

std::string export_line(const storage::SealedEvent& event) {
  return fmt::format(R"({},"content_at":{},"{}":"{}"}})", event.wire.substr(0, event.wire.size() - 1),
                     event.content_at, event.erased ? "digest" : "salt", to_hex(event.proof));
}

void ExportAgenda::note(const storage::SealedEvent& event) {
  const std::string_view type = event.event().type();
  if (type != SubagentSpawned::kType && type != ArtifactCreated::kType) return;
  const JsonDoc envelope = JsonDoc::parse(event.envelope().text());
  if (!envelope["inherited"].boolean())
    ids_.push_back(envelope[type == SubagentSpawned::kType ? "child_run_id" : "artifact_id"].string());
}

}  // namespace helix::actors
