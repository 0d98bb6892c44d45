#include "cli/upkeep/policy_check.hpp"

#include "actors/tools/gate.hpp"
#include "cli/client.hpp"
#include "protocol/base/text.hpp"
#include "protocol/schema/json_schema.hpp"

namespace helix::cli {
namespace {

std::vector<Agent> agents_in_use(Client& server) {
  std::vector<Agent> agents;
  for (const Json& item : server.list("agent.list", Json::empty_object(), std::numeric_limits<int>::max())) {
    if (auto agent = from_json<Agent>(item); !agent.parent_agent_id && !agent.is_retired())
      agents.push_back(std::move(agent));
  }
  return agents;
}

/// Whether the rule is for a server whose tools are not known here: one that is down, or that a caller
/// attaches.
bool is_out_of_sight(const PolicyRule& rule, const ServedTools& served) {
  const auto steps = split(rule.tool, '.');
  return steps.size() > 1 && steps[0] == "mcp" &&
         std::ranges::none_of(served.servers,
                              [&](const auto& server) { return glob_match(steps[1], server); });
}

class PolicyCheck {
 public:
  explicit PolicyCheck(const ServedTools& served) : served_(served) {}

  void check_rules(const std::vector<PolicyRule>& rules, std::string_view list) {
    for (std::size_t index = 0; index < rules.size(); ++index) {
      const PolicyRule& rule = rules[index];
      const std::string name = fmt::format("{}[{}]", list, index + 1);
      if (rule.reviewer != kOwner) reviewers_.emplace(rule.reviewer, name);
      if (is_out_of_sight(rule, served_)) {
        findings.push_back(
            {name, fmt::format("not checked: no server that answered has \"{}\"", rule.tool), false});
        continue;
      }
      for (std::string& fault : actors::faults_of(rule, served_.tools))
        findings.push_back({name, std::move(fault)});
    }
  }

  void check_agents_named(const std::vector<PolicyRule>& rules, const std::vector<Agent>& agents) {
    for (std::size_t index = 0; index < rules.size(); ++index) {
      const std::string& glob = rules[index].agent;
      const auto matches = [&](std::string_view id) {
        return glob_match(glob, id) || glob_match("agt_" + glob, id);
      };
      if (glob.empty() || matches(kMissionAgent) || std::ranges::any_of(agents, matches, &Agent::id))
        continue;
      findings.push_back(
          {fmt::format("policy[{}]", index + 1), fmt::format("no agent matches \"{}\"", glob), false});
    }
  }

  void check_reviewers(JsonView keys) {
    for (const auto& [reviewer, rule] : reviewers_) {
      const auto is_theirs = [&name = reviewer](JsonView key) {
        const auto decides = [](JsonView scope) {
          return scope.view() == "hold.decide" || scope.view() == "aep:*";
        };
        return key["name"].view() == name && std::ranges::any_of(key["scopes"].items(), decides);
      };
      if (std::ranges::any_of(keys.items(), is_theirs)) continue;
      findings.push_back(
          {"reviewer " + reviewer,
           fmt::format(
               "{} names them, and they have no key that can decide a hold; run `helix keys create {}`", rule,
               reviewer)});
    }
  }

  std::vector<PolicyFinding> findings;

 private:
  const ServedTools& served_;
  std::map<std::string, std::string> reviewers_;  ///< each with the first rule that names them
};

}  // namespace

std::vector<PolicyFinding> check_policy(const config::Config& config, const ServedTools& served,
                                        Client* server) {
  PolicyCheck check(served);
  for (const auto& tool : served.tools) {
    if (const auto gap = tool->schema().gap())
      check.findings.push_back({tool->info().name, "its schema cannot all be applied: " + *gap, false});
  }
  check.check_rules(config.policy, "policy");
  if (server == nullptr) return check.findings;
  const std::vector<Agent> agents = agents_in_use(*server);
  for (const Agent& agent : agents) check.check_rules(AgentOptions::of(agent).policy, agent.id + " policy");
  check.check_agents_named(config.policy, agents);
  check.check_reviewers(server->call("key.list")["keys"]);
  return check.findings;
}

}  // namespace helix::cli
