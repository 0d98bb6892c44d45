/// The methods by which an operator runs a node and its cluster.

#include <unistd.h>

#include "actors/mesh/cluster.hpp"
#include "node/api/methods.hpp"
#include "node/telemetry/metrics.hpp"
#include "node/upkeep.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "storage/row_keys.hpp"

namespace helix::node {
namespace {

void node_status(const Call& call, const config::Settings& settings, storage::Journal& journal,
                 const Upkeep& upkeep) {
  call.require_owner();
  // Whoever has just edited a file and asks is told about that version of it.
  upkeep.reload_settings([&settings, &journal, reply = call.reply](const Result<>&) {
    reply(json_object("version", HELIX_VERSION, "pid", getpid(), "config", settings.file().string(),
                      "config_problems", settings.problems(), "paused",
                      storage::is_start_paused(journal.durable())));
  });
}

void node_metrics(const Call& call, const Metrics& metrics, storage::Journal& journal, Cluster* cluster,
                  Workers& readers) {
  const auto answer = [&metrics, &journal, reply = call.reply](const ClusterStatus* status) {
    reply(try_result([&] { return to_json(metrics.text(journal, status)); }));
  };
  if (cluster == nullptr) return answer(nullptr);
  cluster->ask_status([answer, &readers](const Result<ClusterStatus>& status) {
    readers.post([answer, status] { answer(&status.value()); });
  });
}

void stop_node(const Call& call, const Upkeep& upkeep, std::function<void()> quit) {
  call.require_owner();
  const auto stop_unless = [quit, reply = call.reply](const Result<bool>& is_busy) {
    if (!is_busy.ok()) return reply(is_busy.error());
    reply(json_object("stopping", !is_busy.value()));
    if (!is_busy.value()) quit();
  };
  call.flag("only_if_idle") ? upkeep.find_work(Upkeep::Timers::ignored, stop_unless) : stop_unless(false);
}

void resume_node(const Call& call, const CatalogOwner& catalog) {
  call.require_owner();
  catalog.send(ToCatalog{EndStartPause{call.caller.name}}, call.reply);
}

void back_up(const Call& call, Cluster* cluster, const Keeper& keeper) {
  call.require_owner();
  const MakeBackup backup{call.text("folder")};
  if (cluster != nullptr && !cluster->mesh().self().has_journal)
    fail(ErrorKind::lifecycle_conflict, "this node keeps no journal: back up a replica");
  keeper.send(backup, call.reply);
}

void remove_old(const Call& call, const Keeper& keeper) {
  call.require_owner();
  const std::string given = call.text("older_than");
  const auto age = parse_duration(given);
  if (!age)
    fail(ErrorKind::invalid_params, "the age must be a duration such as 90d, not \"{}\"",
         one_line(given, 80));
  keeper.send(RemoveOldRecords{call.now - *age, call.flag("dry_run")}, call.reply);
}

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

MethodRows node_methods(const config::Settings& settings, storage::Journal& journal, Cluster* cluster,
                        Workers& readers, const Metrics& metrics, const Upkeep& upkeep,
                        const CatalogOwner& catalog, const Keeper& keeper, const Executors& executors,
                        const std::function<void()>& quit) {
  return {
      {{.name = "node.status", .of_node = true}, given(node_status, settings, journal, upkeep), ""},
      {{.name = "node.metrics", .scope = "run.read", .over_rpc = false},
       given(node_metrics, metrics, journal, cluster, readers),
       std::nullopt,
       Extras::refused,
       "",
       Pace::may_block},
      {{.name = "node.stop", .of_node = true}, given(stop_node, upkeep, quit), "only_if_idle"},
      {{"node.resume"}, given(resume_node, catalog), ""},
      {{.name = "node.backup", .of_node = true}, given(back_up, cluster, keeper), "folder"},
      {{"node.gc"}, given(remove_old, keeper), "older_than dry_run"},
      {{"cluster.status", "run.read"}, given(cluster_status, cluster, executors), ""},
      {{"cluster.forget"}, given(cluster_forget, cluster), "name"},
  };
}

}  // namespace helix::node
