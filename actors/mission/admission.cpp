#include "actors/mission/admission.hpp"

#include "actors/mesh/cluster.hpp"
#include "actors/mission/strategies/command_line.hpp"
#include "actors/placement/homes.hpp"
#include "config/settings.hpp"
#include "node/api/call.hpp"
#include "node/api/parameters.hpp"
#include "protocol/base/text.hpp"
#include "storage/streams.hpp"
#include "workspace/sandbox/sandbox.hpp"
#include "workspace/sandbox/ties.hpp"

namespace helix::actors {
namespace {

constexpr std::array kDefaultApproaches{Approach::fast, Approach::test_first, Approach::safe};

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

/// Whether the grants hold something of the operator's that is not for this key.
bool is_closed_to(const Grants& grants, const TopKey& key) {
  return !workspace::tie_of(grants).empty() && !is_open_to(grants.keys, key);
}

}  // namespace

std::string admit_checkout(const config::Settings& settings, const MissionInputs& inputs, bool is_owner) {
  if (!is_owner && !listed_grants(*settings.config(), inputs.repo, inputs.repo))
    fail(ErrorKind::authz_denied, "{}", kUnlistedRepository);
  const workspace::Checkout checkout(inputs.repo, settings.environment());
  if (inputs.base) checkout.resolve(*inputs.base);
  return checkout.root();
}

void admit_mission(const Call& call, const config::Settings& settings, Cluster* cluster,
                   RunRequest& request) {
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

  std::string root;
  if (cluster != nullptr) {
    const auto earlier = inputs.from ? storage::get<Run>(call.rows, *inputs.from) : std::nullopt;
    if (earlier && !inputs.node)
      inputs.node = from_json<std::optional<std::string>>(JsonDoc(earlier->metadata)["node"]);
    const Home home = find_home(cluster->mesh(), inputs, is_owner, call.via);
    inputs.node = home.node;
    inputs.folder_id = home.folder_id;
    root = home.root;
  } else {
    if (inputs.node) fail(ErrorKind::invalid_params, "a node can be named only in a cluster");
    root = admit_checkout(settings, inputs, is_owner);
  }
  if (inputs.from) check_earlier(ended_mission(storage::require<Run>(call.rows, *inputs.from)), root);

  if (trim(request.goal).empty() && inputs.change) request.goal = kCheckGoal;
  if (trim(request.goal).empty()) {
    request.goal =
        inputs.issue ? fmt::format("Resolve issue #{}", *inputs.issue) : std::string(kFailingTestsGoal);
  }
  const double usual = config->mission.budget_usd;
  const double named = inputs.budget_usd.value_or(request.budget_usd.value_or(usual));
  const double asked = std::min(named, request.budget_usd.value_or(named));
  request.budget_usd = is_owner ? asked : std::min(asked, usual);
  request.inputs = to_json(inputs);
}

std::optional<Grants> listed_grants(const config::Config& config, const fs::path& root,
                                    const fs::path& folder) {
  for (const fs::path& wanted : {folder, root}) {
    for (const auto& [path, grants] : config.repos) {
      std::error_code absent;
      if (fs::equivalent(expand_path(path, config.folder), wanted, absent)) return grants;
    }
  }
  return std::nullopt;
}

Grants mission_grants(const config::Config& config, const fs::path& root, const MissionInputs& inputs) {
  Grants grants = listed_grants(config, root, inputs.repo).value_or(Grants{});
  if (!is_closed_to(grants, inputs.key)) return grants;
  // The repository's own `setup` command is not the caller's to choose.
  return {.network = std::min(grants.network, Network::setup)};
}

std::vector<Unavailable> closed_strategies(const std::vector<NamedStrategy>& strategies, const TopKey& key) {
  std::vector<Unavailable> closed;
  for (const NamedStrategy& strategy : strategies) {
    if (!is_closed_to(grants_of(strategy), key)) continue;
    closed.push_back(
        {strategy.name, fmt::format("it has the operator's credentials or network, and `keys` in "
                                    "[strategies.{}] does not name \"{}\"",
                                    strategy.name, *key)});
  }
  return closed;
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

std::vector<NamedStrategy> strategies_of(const config::Config& config) {
  std::vector<NamedStrategy> strategies;
  for (const std::string& name : config.strategy_order) {
    NamedStrategy& strategy = strategies.emplace_back(NamedStrategy{config.strategies.at(name), name});
    if (strategy.is_model() && !strategy.provider && !config.default_provider.empty()) {
      strategy.provider = config.default_provider;
    }
  }
  if (!strategies.empty()) return strategies;
  if (config.default_provider.empty()) {
    for (const SearchKind kind : {SearchKind::revert, SearchKind::mutate}) {
      strategies.push_back({{.search = kind}, std::string(name_of(kind))});
    }
    return strategies;
  }
  for (const Approach approach : kDefaultApproaches) {
    strategies.push_back({{.provider = config.default_provider, .approach = approach},
                          fmt::format("{}-{}", config.default_provider, name_of(approach))});
  }
  return strategies;
}

MissionState state_of(const storage::Reader& rows, const Run& run) {
  if (run.agent_id != kMissionAgent) fail(ErrorKind::invalid_params, "{} is not a mission", run.id);
  MissionState state;
  storage::read_events(rows, run.id, 0, [&state](const storage::SealedEvent& sealed) {
    state.apply(sealed.event());
    return true;
  });
  return state;
}

MissionResult ended_mission(const Run& run) {
  if (run.agent_id != kMissionAgent) fail(ErrorKind::invalid_params, "{} is not a mission", run.id);
  if (run.is_live()) fail(ErrorKind::invalid_params, "{} has not ended yet", run.id);
  if (!run.result.is_object()) fail(ErrorKind::invalid_params, "the result of {} was erased", run.id);
  return from_json<MissionResult>(run.result);
}

}  // namespace helix::actors
