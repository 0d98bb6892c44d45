#include <fmt/format.h>

#include "cli/client.hpp"
#include "cli/cluster/certificates.hpp"
#include "cli/commands.hpp"
#include "cli/run_text.hpp"
#include "protocol/base/text.hpp"
#include "protocol/cluster.hpp"
#include "storage/data_folder.hpp"
#include "storage/replication/replica_rows.hpp"

namespace helix::cli {
namespace {

int make_certificates(const Invocation& invocation) {
  const std::vector<std::string> names = invocation.list("NAME");
  if (names.empty() || invocation.text("DIR").empty())
    fail(ErrorKind::invalid_params, "name a folder and each node; usage: helix cluster certs DIR NAME...");
  const fs::path folder = expand_path(invocation.text("DIR"), fs::current_path());
  issue_certificates(folder, names, invocation.has("--executor") ? NodeRole::executor : NodeRole::replica);

  std::map<std::string, std::string> made;
  Styled text;
  for (const std::string& name : names) text.add(made[name] = folder / name, Tone::accent).add("\n");
  const std::string key = folder / kAuthorityKeyFile;
  text.add(
      fmt::format("Copy each folder to its node, and name it there in `certs` under [cluster].\n"
                  "Keep {} off the nodes: whoever has it can add one.",
                  key));
  invocation.print(json_object("nodes", made, "authority_key", key), text);
  return 0;
}

Cell state_cell(NodeState state) {
  const Tone tone = state == NodeState::leader    ? Tone::good
                    : state == NodeState::joining ? Tone::warning
                    : state == NodeState::absent  ? Tone::bad
                                                  : Tone::plain;
  return {name_of(state), tone};
}

int show_cluster(const Invocation& invocation) {
  const JsonDoc answer = Client(invocation, Client::Need::running_server).call("cluster.status");
  const auto status = from_json<ClusterStatus>(answer);
  Rows rows(1);
  for (const char* title : {"NODE", "STATE", "ADDRESS", "VERSION", "BUSY", "BEHIND"})
    rows.front().emplace_back(title, Tone::faint);
  for (const NodeStatus& node : status.nodes) {
    rows.push_back({{node.name, Tone::accent},
                    state_cell(node.state),
                    node.address,
                    node.version,
                    node.slots > 0 && node.state != NodeState::absent
                        ? fmt::format("{}/{}", node.busy, node.slots)
                        : "-",
                    node.behind ? std::to_string(*node.behind) : "-"});
  }
  Styled text = table(rows);
  const auto add_line = [&text](const std::string& line, Tone tone) {
    if (!text.ends_line()) text.add("\n");
    text.add(line, tone);
  };
  for (const std::string& problem : status.problems) add_line("! " + one_line(problem, 500), Tone::warning);
  if (!status.leader)
    add_line(fmt::format("{} knows of no leader, so it refuses calls.", one_line(status.node)), Tone::bad);
  invocation.print(answer.json(), text);
  return status.leader ? 0 : 1;
}

int forget_node(const Invocation& invocation) {
  const std::string name = invocation.text("NAME");
  const JsonDoc answer =
      Client(invocation, Client::Need::running_server).call("cluster.forget", json_object("name", name));
  invocation.print(answer.json(),
                   fmt::format("\"{}\" is forgotten, and no longer counts towards a quorum.", name));
  return 0;
}

int detach_replica(const Invocation& invocation) {
  if (invocation.has("--url"))
    fail(ErrorKind::invalid_params, "detach works on a data folder; run it on the node's machine");
  const fs::path data = invocation.data_folder();
  if (!storage::DataFolder::public_key_in(data) || !storage::detach_folder(data))
    fail(ErrorKind::lifecycle_conflict, "{} belongs to no cluster", data.string());
  invocation.print(json_object("data", data.string()),
                   fmt::format("{} is now a single node's folder, and can found a new cluster.\n"
                               "It lacks whatever the old cluster did without it, and must not be served "
                               "while that cluster runs.\n{}",
                               data.string(), kAfterRewind));
  return 0;
}

}  // namespace

void add_cluster_commands(Commands& commands) {
  commands.push_back(
      {"cluster certs",
       "Make the certificates by which nodes know each other",
       {{"DIR", "Keeps the authority, and gets a folder for each node", Parameter::Kind::required},
        {"NAME", "A new node's name", Parameter::Kind::list},
        {"--executor", "These nodes are executors, and not replicas", Parameter::Kind::flag}},
       make_certificates,
       "helix cluster certs certs a b c\nhelix cluster certs certs builder-1 --executor"});
  commands.push_back({"cluster status",
                      "List the nodes and their problems; exit 1 if none leads",
                      {},
                      show_cluster,
                      "helix cluster status --json"});
  commands.push_back({"cluster forget",
                      "Drop a node that is gone for good from the list and the quorum",
                      {{"NAME", "The absent node's name", Parameter::Kind::required}},
                      forget_node,
                      "helix cluster forget c"});
  commands.push_back({"cluster detach",
                      "Make a stopped node's data folder a single node's",
                      {},
                      detach_replica,
                      "helix cluster detach --data /var/lib/helix"});
}

}  // namespace helix::cli
