#include "node/api/methods.hpp"

#include "actors/executor/repositories.hpp"
#include "actors/mission/strategies/strategy.hpp"
#include "actors/placement/homes.hpp"
#include "node/parameters.hpp"
#include "protocol/base/steps.hpp"
#include "protocol/base/text.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::node {
namespace {

/// A misspelt option must not quietly weaken what a verdict means.
void refuse_unknown_inputs(const Json& given, const MissionInputs& inputs) {
  const JsonDoc known(to_json(inputs));
  const JsonDoc asked(given);
  for (const auto& [name, value] : asked.members()) {
    if (!known[name].exists())
      fail(ErrorKind::invalid_params, "a mission has no input named '{}'", one_line(name));
  }
}

void check_earlier(const MissionResult& earlier, const std::string& root) {
  if (!earlier.commit) fail(ErrorKind::invalid_params, "{} has no result to continue from", earlier.run_id);
  if (earlier.repo != root) {
    fail(ErrorKind::invalid_params, "{} was a mission in another repository", earlier.run_id);
  }
}

}  // namespace

void admit_mission(const Call& call, const config::Settings& settings, Cluster* cluster, RunRequest request,
                   const Done<RunRequest>& done) {
  request.as_asked = to_json(request).text();
  const auto config = settings.config();
  auto inputs = from_json<MissionInputs>(request.inputs, "inputs");
  refuse_unknown_inputs(request.inputs, inputs);
  refuse_masked("the test command", inputs.test);
  for (const std::string& check : inputs.checks) refuse_masked("a check", check);
  const bool is_owner = call.caller.is_owner();
  inputs.key = call.caller.top_key;
  inputs.folder_id.reset();
  if (inputs.from) call.caller.require("run.read");  // the new mission starts with that one's goal and work
  if (!is_owner && inputs.no_sandbox)
    fail(ErrorKind::authz_denied, "only the owner may run a mission without the sandbox");
  if (!is_owner && inputs.change && inputs.change->patch)
    fail(ErrorKind::authz_denied, "only the owner may have a file of the server's read as a patch");
  // Toolchain variables decide which folders the sandbox shows.
  inputs.env = is_owner ? workspace::toolchain_env(inputs.env) : workspace::Env();

  if (trim(request.goal).empty() && inputs.change) request.goal = kCheckGoal;
  if (trim(request.goal).empty()) {
    request.goal =
        inputs.issue ? fmt::format("Resolve issue #{}", *inputs.issue) : std::string(kFailingTestsGoal);
  }
  const double usual = config->mission.budget_usd;
  const double named = inputs.budget_usd.value_or(request.budget_usd.value_or(usual));
  const double asked = std::min(named, request.budget_usd.value_or(named));
  request.budget_usd = is_owner ? asked : std::min(asked, usual);

  const auto earlier =
      try_result([&] { return inputs.from ? storage::require<Run>(call.rows, *inputs.from) : Run{}; });
  if (cluster != nullptr && inputs.from && earlier.ok() && !inputs.node)
    inputs.node = from_json<std::optional<std::string>>(JsonDoc(earlier.value().metadata)["node"]);
  const Done<Home> settle = and_then(done, [request, inputs, earlier, done](const Home& home) {
    if (inputs.from) check_earlier(ended_mission(earlier.value()), home.root);
    MissionInputs settled = inputs;
    if (!home.node.empty()) std::tie(settled.node, settled.folder_id) = std::pair(home.node, home.folder_id);
    RunRequest admitted = request;
    admitted.inputs = to_json(settled);
    done(std::move(admitted));
  });
  if (cluster != nullptr) return find_home(cluster->mesh(), inputs, is_owner, call.via, settle);
  if (inputs.node) fail(ErrorKind::invalid_params, "a node can be named only in a cluster");
  settle(Home{.root = admit_checkout(settings, inputs, is_owner)});
}

void admit_steering(const Call& call, const config::Settings& settings, Cluster* cluster, const Run& run) {
  const TopKey& key = call.caller.top_key;
  if (!key || run.root_agent_id != kMissionAgent) return;
  const auto mission = storage::require<Run>(call.rows, run.top_run_id());
  if (mission.agent_id != kMissionAgent || !mission.is_live()) return;
  const auto inputs = from_json<MissionInputs>(mission.metadata);
  if (inputs.key == key) return;
  const auto config = settings.config();
  const bool is_home = cluster == nullptr || inputs.node == cluster->mesh().self().name;
  const auto grants = is_home ? listed_grants(*config, inputs.repo, inputs.repo) : std::nullopt;
  if (!grants || is_closed_to(*grants, key) || inputs.no_sandbox ||
      !closed_strategies(strategies_of(*config), key).empty()) {
    fail(ErrorKind::authz_denied,
         "the key \"{}\" cannot steer {}, which may reach more than a mission of its own", *key, mission.id);
  }
}

}  // namespace helix::node
