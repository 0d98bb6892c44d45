#include "actors/mesh/cluster.hpp"
#include "node/api/methods.hpp"
#include "protocol/base/ids.hpp"

namespace helix::actors {
namespace {

void cluster_status(const Call& call, const Cluster* cluster, const Executors& executors) {
  const std::string local = "local";
  const NodeStatus alone{.name = local, .state = NodeState::leader, .version = HELIX_VERSION};
  const auto answer = [&executors, reply = call.reply](Result<ClusterStatus> seen) {
    executors.send(CountBusySlots{}, [status = std::move(seen.value()), reply](auto busy) mutable {
      for (NodeStatus& node : status.nodes) node.busy += busy.value()[node.name];
      reply(to_json(status));
    });
  };
  cluster != nullptr ? cluster->ask_status(answer) : answer(ClusterStatus{local, local, {alone}});
}

void cluster_forget(const Call& call, Cluster* cluster) {
  call.require_owner();
  if (cluster == nullptr) fail(ErrorKind::lifecycle_conflict, "this server has no [cluster] table");
  if (!is_plain_id(call.text("name"))) fail(ErrorKind::invalid_params, "name must be a node's name");
  const std::string name = call.text("name");
  cluster->forget(name, [name, reply = call.reply](const Result<>& forgotten) {
    reply(forgotten.ok() ? Result(json_object("ok", true, "name", name)) : forgotten.error());
  });
}

}  // namespace

MethodRows cluster_methods(Cluster* cluster, const Executors& executors) {
  return {
      {{"cluster.status", "run.read"}, given(cluster_status, cluster, executors), ""},
      {{"cluster.forget"}, given(cluster_forget, cluster), "name"},
  };
}

}  // namespace helix::actors
