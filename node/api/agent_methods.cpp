#include <set>

#include "actors/run/prompt_edits.hpp"
#include "actors/tools/catalog.hpp"
#include "actors/tree/agents.hpp"
#include "config/settings.hpp"
#include "node/access/agent_limits.hpp"
#include "node/access/credentials.hpp"
#include "node/api/handlers.hpp"
#include "node/api/parameters.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "storage/data_folder.hpp"
#include "storage/paging.hpp"
#include "storage/secrets.hpp"

namespace helix::actors::api {
namespace {

/// `external_mcp_servers` as it is written: the servers, and apart from them their credentials.
struct Attachment {
  std::vector<AttachedServer> servers;
  std::map<std::string, ServerAuth> auth;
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

Attachment read_attachment(const Call& call) {
  Attachment attachment;
  std::set<std::string> slugs;
  for (GivenServer& server : call.list<GivenServer>("external_mcp_servers")) {
    call.require_if_negotiating("tools.mcp_external");
    const std::string host = host_of(server.url);
    refuse_masked("an MCP server's url", server.url);
    server.name = call.services.secrets->mask(std::string_view(server.name.empty() ? host : server.name));
    if (!slugs.insert(server_slug(server.name)).second)
      fail(ErrorKind::invalid_params, "two MCP servers are named \"{}\"", server.name);
    if (server.auth && server.auth->url) fail(ErrorKind::invalid_params, "an MCP server's auth has no url");
    if (server.auth) attachment.auth[server.name] = *server.auth;
    std::string shown = call.services.secrets->mask(std::string_view(storage::masked_url(server.url)));
    if (shown != server.url) attachment.auth[server.name].url = std::exchange(server.url, std::move(shown));
    attachment.servers.push_back(server);
  }
  return attachment;
}

bool has_credentials(const storage::Reader& rows, const std::string& agent_id) {
  const auto stored = storage::get<AgentCredentials>(rows, agent_id);
  return stored && (*the_services).data->unseal(stored->sealed) != Json::empty_object().text();
}

void store_credentials(Tree& tree, const std::string& agent_id, const Attachment& attachment) {
  const auto before = storage::get<AgentCredentials>(tree.rows(), agent_id);
  if (!before && attachment.auth.empty()) return;
  for (const auto& [name, auth] : attachment.auth) mask_credentials((*the_services), tree.stream(), auth);
  const AgentCredentials credentials{agent_id, (*the_services).data->seal(to_json(attachment.auth).text())};
  tree.save("agent.credentials_changed", credentials, before ? &*before : nullptr);
}

/// The runner with its provider's default model filled in.
std::optional<Runner> resolve_runner(const Call& call) {
  auto runner = call.param<std::optional<Runner>>("runner");
  if (!runner || !runner->provider_id) return runner && runner->model ? runner : std::nullopt;
  const auto config = call.services.settings->config();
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

/// Refuses a change that AEP forbids to an agent in this state.
void check_update(const Tree& tree, const Agent& before, const Agent& after) {
  if (before.lifecycle_state == Lifecycle::archived)
    fail(ErrorKind::lifecycle_conflict, "{} is archived", before.id);
  if (const auto raised = after.ceilings.first_above(before.ceilings)) {
    if (before.has_live_runs())
      fail(ErrorKind::lifecycle_conflict, "ceilings cannot rise while a run is live: {}", *raised);
    if (before.parent_agent_id)
      fail(ErrorKind::ceiling_exceeded, "a subagent's ceilings cannot rise: {}", *raised);
  }
  const Constitution& old = before.constitution;
  const Constitution& fresh = after.constitution;
  if (fresh.immutable_directives != old.immutable_directives &&
      !storage::select<Run>(tree.rows(), {"agent", before.id}, 1).empty()) {
    fail(ErrorKind::lifecycle_conflict, "immutable_directives cannot change once the agent has run");
  }
  const bool locked = old.mutable_prompt_policy == PromptPolicy::locked &&
                      fresh.mutable_prompt_policy == PromptPolicy::locked;
  if (locked && fresh.mutable_prompt != old.mutable_prompt) {
    fail(ErrorKind::constitution_policy_violation, "the prompt of {} is locked", before.id);
  }
}

/// Holds back the reply until the agent's live runs have acted on the signals that the change left them.
Done<Json> after_runs_hear(const Call& call, const std::string& agent_id) {
  return [&services = call.services, runs = storage::select<Run>(call.rows, {"live", agent_id}),
          reply = call.reply](Result<Json> answer) {
    const auto last = when_released([reply, answer = std::move(answer)] { reply(answer); });
    for (const Run& run : runs)
      services.runs->send(ToRun{run.id, TakeTurn{}}, [last](const Result<Json>&) {});
  };
}

void retire(const Call& call, Lifecycle state) {
  const auto agent = call.named<Agent>("agent_id");
  require_editable(agent);
  const auto change = [id = agent.id, state](Tree& tree) {
    return with_ok(retire_agent(tree, storage::require<Agent>(tree.rows(), id), state));
  };
  transact(call.services, agent.root_agent_id, change, after_runs_hear(call, agent.id));
}

}  // namespace

void create_agent(const Call& call) {
  refuse_unknown_settings(call.params);
  auto definition = from_json<Definition>(call.params);
  check_new_agent(call.services, definition, call.caller.top_key);
  Attachment attachment = read_attachment(call);
  definition.external_mcp_servers = attachment.servers;
  definition.runner = resolve_runner(call);
  auto subjects = call.list<std::string>("subject_ids");
  call.transact(new_id("agt"), [=, maker = call.caller.top_key](Tree& tree) {
    store_credentials(tree, tree.stream(), attachment);
    return to_json(add_agent(tree, tree.stream(), definition, subjects, maker));
  });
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
  const bool top_only = call.param<std::optional<bool>>("top_only").value_or(false);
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

void update_agent(const Call& call) {
  const auto agent = call.named<Agent>("agent_id");
  require_editable(agent);
  refuse_unknown_settings(call.params);
  refuse_changes(
      call.params, to_json(agent),
      names("id", "toolset", "subject_ids", "parent_agent_id", "root_agent_id", "lifecycle_state"));
  auto change = [id = agent.id, params = call.params, by = call.caller.name, editor = call.caller.top_key,
                 attachment = read_attachment(call), runner = resolve_runner(call)](Tree& tree) {
    const auto before = storage::require<Agent>(tree.rows(), id);
    Agent after = before;
    const auto take = [&params](std::string_view name, auto& field) {
      if (!params[name].is_null()) read_json(params[name], field, {nullptr, name});
    };
    take("name", after.name);
    take("metadata", after.metadata);
    take("ceilings", after.ceilings);
    take("budgets", after.budgets);
    take("constitution", after.constitution);
    if (params["runner"].exists()) after.runner = runner;
    const bool attaches = !params["external_mcp_servers"].is_null();
    if (attaches) after.external_mcp_servers = attachment.servers;
    check_agent_change(tree.rows(), before, after, editor, !attaches && has_credentials(tree.rows(), id));
    check_update(tree, before, after);
    if (attaches) store_credentials(tree, id, attachment);
    if (after.constitution.mutable_prompt != before.constitution.mutable_prompt) {
      record_prompt_edit(tree, before, after.constitution.mutable_prompt, "agent.update", by, {});
    }
    return to_json(change_agent(tree, before, std::move(after)));
  };
  transact(call.services, agent.root_agent_id, std::move(change), after_runs_hear(call, agent.id));
}

void approve_prompt_change(const Call& call) {
  const auto agent = call.named<Agent>("agent_id");
  const auto change = call.named<PromptChange>("pending_change_id");
  if (change.agent_id != agent.id) storage::refuse_missing("prompt_change", change.id);
  // A reviewer may approve any. For another key, approving is editing.
  const TopKey editor = call.caller.has("hold.decide") ? std::nullopt : call.caller.top_key;
  const DecidePromptChange decision{change.id, call.param<bool>("approve"), call.caller.name,
                                    call.optional_text("comment")};
  if (decision.approve)
    check_agent_change(call.rows, agent, agent, editor, has_credentials(call.rows, agent.id));
  call.services.runs->send(ToRun{change.run_id, decision}, call.reply);
}

void cancel_agent(const Call& call) { retire(call, Lifecycle::cancelled); }

void archive_agent(const Call& call) { retire(call, Lifecycle::archived); }

}  // namespace helix::actors::api
