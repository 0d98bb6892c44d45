#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <set>

#include "actors/executor/executor.hpp"
#include "actors/executor/repositories.hpp"
#include "actors/mesh/certificate.hpp"
#include "actors/mission/strategies/strategy.hpp"
#include "actors/tools/catalog.hpp"
#include "actors/tools/gate.hpp"
#include "actors/tools/mcp/mcp_source.hpp"
#include "cli/client.hpp"
#include "cli/cluster/certificates.hpp"
#include "cli/commands.hpp"
#include "clients/mcp/client.hpp"
#include "config/settings.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "protocol/schema/json_schema.hpp"
#include "storage/secrets.hpp"
#include "workspace/sandbox/bubblewrap.hpp"

namespace helix::cli {
namespace {

constexpr auto kMcpTimeout = std::chrono::seconds(30);
constexpr auto kEtcdTimeout = std::chrono::seconds(3);
constexpr auto kExpiryWarning = std::chrono::days(60);
constexpr std::size_t kMaxFindingBytes = 1000;

enum class Health { ok, note, failed };
constexpr auto enum_names(Health) { return names("ok", "note", "failed"); }

struct Finding {
  Health status = Health::ok;
  std::string detail;
  std::string subject;

  HELIX_FIELDS(subject, status, detail)
};

template <class Job>
typename Job::Reply perform(actors::Executor& executor, const actors::MissionContext& context,
                            const Job& job) {
  return std::get<typename Job::Reply>(executor.perform({context, job}, {}).reply);
}

Finding finding_of(const workspace::Baseline& baseline) {
  using enum workspace::BaselineState;
  std::string detail;
  for (const workspace::Suite& suite : baseline.suites) detail += fmt::format("`{}`: ", suite.command);
  detail += baseline.reason;
  for (const std::string& suite : baseline.left_out) detail += "; left out: " + suite;
  if (baseline.state == cannot_run) return {Health::failed, detail};
  if (baseline.state == ready && (baseline.passed == 0 || baseline.could_not_run.count > baseline.passed))
    return {Health::failed, detail + ": " + clip_middle(baseline.output, kMaxFindingBytes / 2)};
  return {baseline.state == ready && baseline.could_not_run.empty() ? Health::ok : Health::note, detail};
}

Finding finding_of(const ClusterStatus& status) {
  std::vector<std::string> lines{status.leader ? fmt::format("\"{}\" leads", *status.leader)
                                               : "no node leads"};
  for (const NodeStatus& node : status.nodes) {
    if (node.state == NodeState::absent || node.state == NodeState::joining)
      lines.push_back(fmt::format("\"{}\" is {}", node.name, name_of(node.state)));
  }
  lines.insert(lines.end(), status.problems.begin(), status.problems.end());
  const Health with_leader = lines.size() == 1 ? Health::ok : Health::note;
  return {status.leader ? with_leader : Health::failed, fmt::format("{}", fmt::join(lines, "; "))};
}

Finding try_etcd(const std::string& url, const fs::path& certs) {
  const clients::TlsFiles tls = actors::etcd_access(certs);
  clients::HttpRequest request{
      .ca_file = tls.authority, .certificate_file = tls.certificate, .key_file = tls.key};
  request.url = url.substr(0, url.find_last_not_of('/') + 1) + "/health";
  request.timeout = kEtcdTimeout;
  const auto response = clients::HttpLoop().fetch(std::move(request));
  const std::string health = response.json()["health"].string();
  if (health == "true") return {Health::ok, "healthy"};
  return {Health::failed,
          health.empty() ? response.problem() : "it has no quorum, or an alarm such as a full quota"};
}

/// Tries each thing as a run would use it, and goes on past whatever fails.
/// What the MCP servers have, as far as they answered.
struct ServedTools {
  actors::ToolList tools;
  std::set<std::string> servers;  ///< those that listed theirs
};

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
            {Health::note, fmt::format("not checked: no server that answered has \"{}\"", rule.tool), name});
        continue;
      }
      for (std::string& fault : actors::faults_of(rule, served_.tools))
        findings.push_back({Health::failed, std::move(fault), name});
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
          {Health::note, fmt::format("no agent matches \"{}\"", glob), fmt::format("policy[{}]", index + 1)});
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
          {Health::failed,
           fmt::format(
               "{} names them, and they have no key that can decide a hold; run `helix keys create {}`", rule,
               reviewer),
           "reviewer " + reviewer});
    }
  }

  std::vector<Finding> findings;

 private:
  const ServedTools& served_;
  std::map<std::string, std::string> reviewers_;  ///< each with the first rule that names them
};

/// Checks the configuration's rules against the tools. With a server to ask, it checks each agent's own rules
/// too, and that every reviewer has a key.
std::vector<Finding> check_policy(const config::Config& config, const ServedTools& served, Client* server) {
  PolicyCheck check(served);
  for (const auto& tool : served.tools) {
    if (const auto gap = tool->schema().gap())
      check.findings.push_back(
          {Health::note, "its schema cannot all be applied: " + *gap, tool->info().name});
  }
  check.check_rules(config.policy, "policy");
  if (server == nullptr) return check.findings;
  const std::vector<Agent> agents = agents_in_use(*server);
  for (const Agent& agent : agents) check.check_rules(AgentOptions::of(agent).policy, agent.id + " policy");
  check.check_agents_named(config.policy, agents);
  check.check_reviewers(server->call("key.list")["keys"]);
  return check.findings;
}

class Doctor {
 public:
  explicit Doctor(const Invocation& invocation) : invocation_(invocation) {}

  std::vector<Finding> examine() {
    const bool configured = check("configuration", [this] {
      settings_.emplace(invocation_.config_file(), config::current_environment(), secrets_,
                        actors::check_spelling);
      secrets_.add_environment(settings_->environment());
      const std::string file = settings_->file();
      return fs::exists(file) ? Finding{Health::ok, file}
                              : Finding{Health::note, "none; `helix init` writes " + file};
    });
    const bool sandboxed =
        invocation_.has("--no-sandbox") || check("sandbox", [this] { return try_sandbox(); });
    if (!configured) return findings_;
    const auto cluster = settings_->config()->cluster;
    if (!cluster || check_cluster(*cluster)) check_providers();
    check_tools();
    check_rules();
    if (sandboxed) check_repository();
    return findings_;
  }

 private:
  /// Shows what `work` finds, or the error that it throws, and says whether things can go on.
  bool check(const std::string& subject, const std::function<Finding()>& work) {
    const auto outcome = try_result(work);
    return show(subject, outcome.ok() ? outcome.value() : Finding{Health::failed, outcome.error().what()});
  }

  bool show(const std::string& subject, const Finding& found) {
    const std::string detail = storage::mask_url_credentials(secrets_.mask(std::string_view(found.detail)));
    findings_.push_back({found.status, one_line(detail, kMaxFindingBytes), subject});
    invocation_.progress(
        fmt::format("{:<7} {:<20} {}", name_of(found.status), one_line(subject), findings_.back().detail));
    return found.status != Health::failed;
  }

  Finding try_sandbox() const {
    workspace::require_sandbox();
    if (workspace::has_overlays(invocation_.data_folder())) return {Health::ok, "bubblewrap, with overlays"};
    return {
        Health::note,
        "bubblewrap has no overlays here (they need version 0.11), so installed dependencies are read-only"};
  }

  /// Says whether this node has a server to call. It starts none, since that one would join or found a
  /// cluster.
  bool check_cluster(const config::ClusterConfig& cluster) {
    const bool certified = check("certificate", [&] {
      const std::string name = actors::certified_name(cluster);
      const Time expires = certificate_expiry(cluster.certs);
      return Finding{expires < now() + kExpiryWarning ? Health::note : Health::ok,
                     fmt::format("this node is \"{}\", until {}", name, format_time(expires).substr(0, 10))};
    });
    for (const std::string& url : cluster.etcd)
      check("etcd " + url, [&] { return try_etcd(url, cluster.etcd_certs); });
    for (const std::string& peer : certified ? cluster.peers : std::vector<std::string>{}) {
      check("peer " + peer, [&] {
        return Finding{Health::ok, fmt::format("\"{}\" answered", greet_peer(cluster.certs, peer))};
      });
    }
    if (!running_server(invocation_.data_folder())) {
      show("cluster",
           {Health::note, "this node is not running, so no provider is tried; `helix serve` starts it"});
      return false;
    }
    return check("cluster", [this] {
      return finding_of(
          from_json<ClusterStatus>(Client(invocation_, Client::Need::running_server).call("cluster.status")));
    });
  }

  /// What waits for the owner after a restore or an upgrade. Another key cannot ask, and is told nothing.
  void check_stored_state() {
    try_result([this] {
      if (server_->call("node.status")["paused"].boolean())
        show("runs", {Health::note,
                      "the server started paused; `helix resume --all` takes up its runs and schedules"});
      const JsonDoc subjects = server_->call("subject.list");
      for (const JsonView subject : subjects.items()) {
        if (!subject["misplaced"].boolean() || !subject["legal_hold"].boolean()) continue;
        show("subject " + subject["id"].string(), {Health::note,
                                                   "its legal hold may have been meant for another id, and "
                                                   "blocks erasures until it is placed again"});
      }
    });
  }

  void check_providers() {
    JsonDoc listed;
    const bool serving = check("server", [&] {
      listed = server_.emplace(invocation_, Client::Need::fresh_server).call("provider.list");
      return Finding{Health::ok, invocation_.data_folder()};
    });
    if (serving) check_stored_state();
    if (serving && listed["providers"].items().empty()) {
      show("providers",
           {Health::note, "none; set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY to use a model"});
    }
    for (const JsonView provider : listed["providers"].items()) {
      check("provider " + provider["id"].string(), [&] {
        const JsonDoc tested = server_->call("provider.test", json_object("provider_id", provider["id"]));
        if (!tested["ok"].boolean()) return Finding{Health::failed, tested["message"].string()};
        return Finding{Health::ok, std::string(trim(provider["default_model"].string() + " answered"))};
      });
    }
  }

  void check_tools() {
    clients::HttpLoop loop;
    for (const auto& entry : actors::configured_servers(*settings_)) {
      check("mcp " + entry.first, [&] {
        const auto client = std::make_shared<clients::McpClient>(
            loop, actors::endpoint_of(entry.first, entry.second, *settings_, server_threads_));
        const auto listed = std::make_shared<std::promise<Result<std::vector<clients::McpTool>>>>();
        auto answer = listed->get_future();
        client->refresh_tools([listed, weak = std::weak_ptr(client)](const Result<>& done) {
          if (const auto alive = weak.lock())
            listed->set_value(done.ok() ? Result(alive->last_listed()) : done.error());
        });
        if (answer.wait_for(kMcpTimeout) != std::future_status::ready)
          return Finding{Health::failed, "it did not answer in time"};
        const std::vector<clients::McpTool> tools = answer.get().value();
        served_.servers.insert(entry.first);
        for (const clients::McpTool& tool : tools) {
          served_.tools.push_back(std::make_shared<actors::Tool>(
              actors::ToolInfo{fmt::format("mcp.{}.{}", entry.first, tool.name), "", tool.schema}));
        }
        return Finding{Health::ok, fmt::format("{} tools", tools.size())};
      });
    }
    // Trying these would send a message, or spend a search.
    const auto config = settings_->config();
    const auto has_key = [this](const std::string& variable) {
      if (!variable.empty() && settings_->credential(variable).empty())
        return Finding{Health::failed, variable + " is not set"};
      return Finding{Health::note, "configured, and not tried"};
    };
    if (config->mail) show("mail", has_key(config->mail->password_env));
    if (config->search) show("web search", has_key(config->search->api_key_env));
  }

  void check_rules() {
    const auto config = settings_->config();
    const auto found =
        try_result([&] { return check_policy(*config, served_, server_ ? &*server_ : nullptr); });
    server_.reset();
    if (!found.ok()) {
      show("policy", {Health::failed, found.error().what()});
      return;
    }
    for (const Finding& each : found.value()) show(each.subject, each);
    if (found.value().empty() && !config->policy.empty())
      show("policy", {Health::ok, "each rule fits its tools"});
  }

  void check_repository() {
    const fs::path folder = expand_path(invocation_.optional("--repo").value_or("."), fs::current_path());
    const auto checkout = try_result([&] { return workspace::Checkout(folder, settings_->environment()); });
    if (!checkout.ok()) {
      show("repository",
           {invocation_.has("--repo") ? Health::failed : Health::note, checkout.error().what()});
      return;
    }
    const auto config = settings_->config();
    const fs::path data = invocation_.data_folder();
    actors::MissionContext context{
        new_id("doctor"),
        {.repo = folder, .test = invocation_.text("--test"), .no_sandbox = invocation_.has("--no-sandbox")},
        actors::listed_grants(*config, checkout.value().root(), folder).value_or(Grants{})};
    const auto shared =
        std::make_shared<actors::MissionWorkspace>(data, settings_->environment(), secrets_, config->sandbox);
    actors::Executor executor(shared);
    const auto strategies = actors::strategies_of(*config);
    std::vector<Unavailable> unavailable;
    const bool usable = check("repository", [&] {
      const auto kept_out = shared->confidential(context, checkout.value().resolve("HEAD"));
      context.origin =
          import_start(checkout.value(), shared->mirror(context), std::nullopt, {}, kept_out).commit;
      unavailable = perform(executor, context, actors::PreflightJob{strategies});
      return Finding{Health::ok, checkout.value().root()};
    });
    if (!usable) return;
    for (const NamedStrategy& strategy : strategies) {
      if (!strategy.is_command()) continue;
      const auto found = std::ranges::find(unavailable, strategy.name, &Unavailable::strategy);
      show("strategy " + strategy.name, found == unavailable.end()
                                            ? Finding{Health::ok, "the sandbox has its program"}
                                            : Finding{Health::failed, found->reason});
    }
    check("tests", [&] {
      return finding_of(perform(executor, context, actors::BaselineJob{context.origin}).baseline);
    });
  }

  const Invocation& invocation_;
  ThreadPool server_threads_{"helix-mcp"};
  storage::Secrets secrets_;
  std::optional<config::Settings> settings_;
  std::optional<Client> server_;
  ServedTools served_;
  std::vector<Finding> findings_;
};

int diagnose(const Invocation& invocation) {
  if (invocation.has("--url"))
    fail(ErrorKind::invalid_params, "doctor examines this machine; run it on the server's");
  const std::vector<Finding> findings = Doctor(invocation).examine();
  const auto failures = std::ranges::count(findings, Health::failed, &Finding::status);
  invocation.print(
      json_object("ok", failures == 0, "checks", findings),
      failures == 0 ? "Nothing failed." : fmt::format("{} of {} checks failed.", failures, findings.size()));
  return failures == 0 ? 0 : 1;
}

}  // namespace

Subcommand doctor_command() {
  return {"doctor",
          "Try providers, tools, the sandbox and a repository's tests",
          {{"--repo", "The repository whose tests to run (default: this folder, if it is in one)",
            Parameter::Kind::optional, "DIR"},
           {"--test", "The command that runs its tests (default: found as a mission would)",
            Parameter::Kind::optional, "CMD"},
           {"--no-sandbox", "Run its tests unconfined", Parameter::Kind::flag}},
          diagnose,
          "helix doctor --repo ~/src/shop"};
}

}  // namespace helix::cli
