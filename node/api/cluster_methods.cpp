#include "actors/mesh/cluster.hpp"
#include "node/api/handlers.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/messages/executors.hpp"

namespace helix::actors::api {

void cluster_status(const Call& call) {
  const std::string local = "local";
  const NodeStatus alone{.name = local, .state = NodeState::leader, .version = HELIX_VERSION};
  const Cluster* cluster = call.services.cluster;
  ClusterStatus status = cluster != nullptr ? cluster->status() : ClusterStatus{local, local, {alone}};
  call.services.executors->send(CountBusySlots{}, [status, reply = call.reply](auto busy) mutable {
    for (NodeStatus& node : status.nodes) node.busy += busy.value()[node.name];
    reply(to_json(status));
  });
}

void cluster_forget(const Call& call) {
  call.require_owner();
  if (call.services.cluster == nullptr)
    fail(ErrorKind::lifecycle_conflict, "this server has no [cluster] table");
  if (!is_plain_id(call.text("name"))) fail(ErrorKind::invalid_params, "name must be a node's name");
  call.services.workers->post(
      [cluster = call.services.cluster, name = call.text("name"), reply = call.reply] {
        reply(try_result([&] {
          cluster->forget(name);
          return json_object("ok", true, "name", name);
        }));
      });
}

}  // namespace helix::actors::api
