#include "actors/mesh/certificate.hpp"

namespace helix::actors {
namespace {

/// All that an executor may ask for. A topic that is not listed is for replicas.
constexpr auto kExecutorTopics = names(
    // The cluster's public key, and the list of its nodes.
    "identity", "status",
    // Its clients' requests, each of which carries its own token.
    "http.request", "http.read", "http.close",
    // Commits, while a replica has it fetch them for a job.
    "mission.pack", "mission.settings", "mission.lfs", "mission.piece");

}  // namespace

std::optional<std::string> false_claim(const Certified& certified, const Hello& hello) {
  const auto refused = [&](std::string_view why) {
    return fmt::format("{} is refused: {}", certified.name, why);
  };
  if (!certified.role) return refused("its certificate names no role; `helix cluster certs` makes a new one");
  if (hello.name != certified.name) return refused("it gives another name than its certificate's");
  const bool poses_as_replica =
      hello.term != 0 || hello.has_journal || !hello.journal.empty() || hello.position != 0;
  if (hello.role != certified.role || (hello.role == NodeRole::executor && poses_as_replica))
    return refused(
        fmt::format("its certificate has the role {}, and it claims another", name_of(*certified.role)));
  return std::nullopt;
}

bool may_call(NodeRole caller, std::string_view topic) {
  return caller == NodeRole::replica || std::ranges::count(kExecutorTopics, topic) > 0;
}

bool is_trusted(const Mesh& mesh, const std::string& node) {
  return node == mesh.self().name || std::ranges::any_of(mesh.peers(), [&](const Peer& peer) {
           return peer.name == node && peer.role == NodeRole::replica;
         });
}

}  // namespace helix::actors
