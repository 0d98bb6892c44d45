#include <set>

#include "actors/tools/catalog.hpp"
#include "actors/tools/mcp/mcp_source.hpp"
#include "actors/tree/agents.hpp"
#include "node/api/methods.hpp"
#include "node/parameters.hpp"
#include "protocol/base/text.hpp"
#include "storage/paging.hpp"

namespace helix::node {
namespace {

/// `external_mcp_servers` as it is written: the servers, and apart from them their credentials.
struct Attachment {
  std::vector<AttachedServer> servers;
  ServerCredentials auth;
};

/// One item of `external_mcp_servers`.
struct GivenServer : AttachedServer {
  std::optional<ServerAuth> auth;

  HELIX_FIELDS(INHERITED(AttachedServer), auth)
};

/// A misspelt limit or rule must not leave its default in force.
void refuse_unknown_settings(const JsonDoc& params) {
  refuse_unknown_members<Constitution>(params["constitution"], {nullptr, "constitution"});
  refuse_unknown_members<Ceilings>(params["ceilings"], {nullptr, "ceilings"});
  refuse_unknown_members<Budgets>(params["budgets"], {nullptr, "budgets"});
  refuse_unknown_members<Runner>(params["runner"], {nullptr, "runner"});
  refuse_unknown_members<AgentOptions>(params["metadata"]["helix"], {nullptr, "metadata.helix"});
  if (const JsonView options = params["metadata"]["helix"]; !options.is_null()) {
    for (const PolicyRule& rule : from_json<AgentOptions>(options, "metadata.helix").policy)
      check_spelling(rule);
  }
  refuse_unknown_members<std::vector<GivenServer>>(params["external_mcp_servers"],
                                                   {nullptr, "external_mcp_servers"});
}

std::string host_of(const std::string& url) {
  const std::string lower = to_lower(url);
  const bool web = lower.starts_with("http://") || lower.starts_with("https://");
  auto rest = web ? std::string_view(lower).substr(lower.find("://") + 3) : "";
  rest = rest.substr(0, rest.find_first_of("/?#"));
  if (rest.empty())
    fail(ErrorKind::invalid_params, "an MCP server's url must start with http:// or https://");
  if (rest.find('@') != std::string_view::npos)
    fail(ErrorKind::invalid_params, "put an MCP server's credentials in auth, not in its url");
  return std::string(rest.starts_with('[') ? rest.substr(0, rest.find(']') + 1)
                                           : rest.substr(0, rest.find(':')));
}

Attachment read_attachment(const Call& call, const storage::Secrets& secrets) {
  Attachment attachment;
  std::set<std::string> slugs;
  for (GivenServer& server : call.list<GivenServer>("external_mcp_servers")) {
    call.require_if_negotiating("tools.mcp_external");
    const std::string host = host_of(server.url);
    refuse_masked("an MCP server's url", server.url);
    server.name = secrets.mask(std::string_view(server.name.empty() ? host : server.name));
    if (!slugs.insert(server_slug(server.name)).second)
      fail(ErrorKind::invalid_params, "two MCP servers are named \"{}\"", server.name);
    if (server.auth && server.auth->url) fail(ErrorKind::invalid_params, "an MCP server's auth has no url");
    if (server.auth) attachment.auth[server.name] = *server.auth;
    std::string shown = secrets.mask(std::string_view(storage::masked_url(server.url)));
    if (shown != server.url) attachment.auth[server.name].url = std::exchange(server.url, std::move(shown));
    attachment.servers.push_back(server);
  }
  return attachment;
}

/// The runner with its provider's default model filled in.
std::optional<Runner> resolve_runner(const Call& call, const config::Settings& settings) {
  auto runner = call.param<std::optional<Runner>>("runner");
  if (!runner || !runner->provider_id) return runner && runner->model ? runner : std::nullopt;
  const auto config = settings.config();
  if (const auto configured = config->providers.find(*runner->provider_id);
      configured != config->providers.end()) {
    if (!runner->model && !configured->second.model.empty()) runner->model = configured->second.model;
    return runner;
  }
  const auto provider = storage::require<StoredProvider>(call.rows, *runner->provider_id);
  if (!runner->model) runner->model = provider.default_model;
  if (!runner->model)
    fail(ErrorKind::lifecycle_conflict, "the provider \"{}\" has no default_model, so runner needs a model",
         provider.name);
  return runner;
}

void require_editable(const Agent& agent) {
  if (agent.source_sha256)
    fail(ErrorKind::lifecycle_conflict, "{} is defined by the configuration, and is read-only here",
         agent.id);
}

/// Holds back the reply until the agent's live runs have acted on the signals that the change left them.
Done<Json> after_runs_hear(const Call& call, const Runs& runs, const std::string& agent_id) {
  return [&runs, live = storage::select<Run>(call.rows, {"live", agent_id}),
          reply = call.reply](Result<Json> answer) {
    const auto last = when_released([reply, answer = std::move(answer)] { reply(answer); });
    for (const Run& run : live) runs.send(ToRun{run.id, TakeTurn{}}, [last](const Result<Json>&) {});
  };
}

AgentEditor editor_of(const Call& call, const config::Settings& settings, const Agent& agent) {
  AgentEditor editor{call.caller.name, call.caller.top_key};
  for (const auto& [name, server] : configured_servers(settings)) {
    if (is_open_to(server.keys, agent.created_by_key) && !is_open_to(server.keys, editor.key))
      editor.closed_servers.push_back({name, storage::masked_url(server.url), is_wanted(agent, name)});
  }
  return editor;
}

template <Lifecycle state>
void retire(const Call& call, const Trees& trees, const Runs& runs) {
  const auto agent = call.named<Agent>("agent_id");
  require_editable(agent);
  trees.send(ToTree{agent.root_agent_id, RetireAgent{agent.id, state}},
             after_runs_hear(call, runs, agent.id));
}

void create_agent(const Call& call, const config::Settings& settings, const storage::Secrets& secrets,
                  IdSource& ids, const Trees& trees) {
  refuse_unknown_settings(call.params);
  auto definition = from_json<Definition>(call.params);
  check_new_agent(settings.config()->limits, definition, call.caller.top_key);
  Attachment attachment = read_attachment(call, secrets);
  definition.external_mcp_servers = attachment.servers;
  definition.runner = resolve_runner(call, settings);
  AddAgent add{std::move(definition), std::move(attachment.auth), call.list<std::string>("subject_ids"),
               call.caller.top_key};
  trees.send(ToTree{ids.next("agt"), std::move(add)}, call.reply);
}

void get_agent(const Call& call) {
  const auto agent = call.named<Agent>("agent_id");
  Json answer = to_json(agent);
  const auto parts = call.list<std::string>("include");
  for (const std::string& part : parts)
    FieldPath{nullptr, "include"}.choose(part, names("prompt_history", "pending_prompt_changes"));
  if (std::ranges::count(parts, "prompt_history") > 0 || call.optional_text("prompt_history_cursor")) {
    const storage::PageRequest request{call.optional_text("prompt_history_cursor").value_or(""),
                                       storage::kMaxPageSize};
    const auto page = storage::read_page<PromptHistoryEntry>(call.rows, {"agent", agent.id, true}, request);
    answer =
        merged(answer, json_object("prompt_history", page.items, "prompt_history_cursor", page.next_cursor));
  }
  if (std::ranges::count(parts, "pending_prompt_changes") > 0) {
    answer = merged(answer, json_object("pending_prompt_changes",
                                        storage::select<PromptChange>(call.rows, {"pending", agent.id, true},
                                                                      storage::kMaxPageSize)));
  }
  call.reply(answer);
}

void list_agents(const Call& call) {
  const auto root = call.optional_text("root_agent_id");
  const auto parent = call.optional_text("parent_agent_id");
  const auto subject = call.optional_text("subject_id");
  const auto state = call.param<std::optional<Lifecycle>>("lifecycle_state");
  const bool top_only = call.flag("top_only");
  storage::Query query;
  if (state) query = {"state", std::string(name_of(*state))};
  if (root) query = {"root", *root};
  if (subject) query = {"subject", call.rows.blind(*subject)};
  if (parent) query = {"parent", *parent};
  const auto page = storage::read_page<Agent>(
      call.rows, query, from_json<storage::PageRequest>(call.params), [&](const Agent& agent) {
        // The mission agent is part of the runtime, and found by its id.
        return agent.id != kMissionAgent && !(top_only && agent.parent_agent_id) &&
               root.value_or(agent.root_agent_id) == agent.root_agent_id &&
               state.value_or(agent.lifecycle_state) == agent.lifecycle_state &&
               (!subject || std::ranges::count(agent.subject_ids, *subject) > 0);
      });
  call.reply(page.json("agents"));
}

void update_agent(const Call& call, const config::Settings& settings, const storage::Secrets& secrets,
                  const Trees& trees, const Runs& runs) {
  const auto agent = call.named<Agent>("agent_id");
  require_editable(agent);
  refuse_unknown_settings(call.params);
  refuse_changes(
      call.params, to_json(agent),
      names("id", "toolset", "subject_ids", "parent_agent_id", "root_agent_id", "lifecycle_state"));
  auto [servers, auth] = read_attachment(call, secrets);
  UpdateAgent update{agent.id,           call.params,     editor_of(call, settings, agent),
                     std::move(servers), std::move(auth), resolve_runner(call, settings)};
  trees.send(ToTree{agent.root_agent_id, std::move(update)}, after_runs_hear(call, runs, agent.id));
}

void approve_prompt_change(const Call& call, const config::Settings& settings, const Runs& runs) {
  const auto agent = call.named<Agent>("agent_id");
  const auto change = call.named<PromptChange>("pending_change_id");
  if (change.agent_id != agent.id) storage::refuse_missing("prompt_change", change.id);
  // A reviewer may approve any. For another key, approving is editing.
  const AgentEditor editor =
      call.caller.has("hold.decide") ? AgentEditor{} : editor_of(call, settings, agent);
  const DecidePromptChange decision{change.id, call.param<bool>("approve"), call.caller.name,
                                    call.optional_text("comment"), editor};
  runs.send(ToRun{change.run_id, decision}, call.reply);
}

}  // namespace

MethodRows agent_methods(const config::Settings& settings, const storage::Secrets& secrets, IdSource& ids,
                         const Trees& trees, const Runs& runs) {
  return {
      {{"agent.create", "agent.write"},
       given(create_agent, settings, secrets, ids, trees),
       "name constitution toolset ceilings budgets runner external_mcp_servers subject_ids metadata",
       Extras::allowed},
      {{"agent.get", "agent.read"}, get_agent, "agent_id include prompt_history_cursor", Extras::allowed},
      {{"agent.list", "agent.read"},
       list_agents,
       "root_agent_id parent_agent_id lifecycle_state subject_id top_only cursor limit",
       Extras::allowed},
      {{"agent.update", "agent.write"},
       given(update_agent, settings, secrets, trees, runs),
       "agent_id name constitution ceilings budgets runner external_mcp_servers metadata "
       "id toolset subject_ids parent_agent_id root_agent_id lifecycle_state",
       Extras::allowed,
       "agent.read"},
      {{"agent.approve_prompt_change", "agent.write", "self.modify_prompt"},
       given(approve_prompt_change, settings, runs),
       "agent_id pending_change_id approve comment",
       Extras::allowed},
      {{"agent.cancel", "agent.write"},
       given(retire<Lifecycle::cancelled>, trees, runs),
       "agent_id",
       Extras::allowed,
       "agent.read"},
      {{"agent.archive", "agent.write"},
       given(retire<Lifecycle::archived>, trees, runs),
       "agent_id",
       Extras::allowed,
       "agent.read"},
  };
}

}  // namespace helix::node
