#include "actors/run/artifacts.hpp"

#include "actors/tree/audience.hpp"
#include "protocol/base/crypto.hpp"
#include "storage/blobs.hpp"

namespace helix::actors {

Artifact save_artifact(RunCore& run, Tree& tree, std::string name, std::string mime_type,
                       std::string_view bytes, Json metadata) {
  if (bytes.size() > kMaxArtifactBytes) {
    fail(ErrorKind::invalid_params, "the artifact has {} bytes; the limit is {}", bytes.size(),
         kMaxArtifactBytes);
  }
  const std::string masked = tree.transaction().secrets().mask(bytes, tree.stream());
  const Run& by = run.record();
  Artifact artifact{.id = tree.new_id("art"),
                    .name = std::move(name),
                    .mime_type = std::move(mime_type),
                    .size_bytes = masked.size(),
                    .sha256 = to_hex(sha256(masked)),
                    .created_at = tree.now(),
                    .created_by = {by.agent_id, by.id},
                    .run_id = by.id,
                    .tree_root_id = by.root_agent_id,
                    .subject_id = first_subject(by.subject_ids),
                    .subject_ids = by.subject_ids,
                    .metadata = std::move(metadata)};
  tree.save("artifact.created", artifact);
  storage::put_blob(tree.rows(), artifact.id, masked);
  run.emit(ArtifactCreated{artifact.id, artifact.name, artifact.mime_type, artifact.size_bytes});
  return artifact;
}

}  // namespace helix::actors
