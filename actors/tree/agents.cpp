#include "actors/tree/agents.hpp"

#include "actors/tree/audience.hpp"
#include "actors/tree/signals.hpp"
#include "actors/tree/tree_decider.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxNameBytes = 1000;
constexpr std::size_t kMaxDefinitionBytes = 1 << 20;

Agent new_agent(const Tree& tree, std::string id, Definition definition) {
  return {std::move(definition), std::move(id), tree.stream(), Lifecycle::active, tree.now(), tree.now()};
}

/// Callers are not the only source of a definition: the configuration's may quote a credential too.
void mask_definition(const Tree& tree, Definition& definition) {
  const storage::Secrets& secrets = tree.transaction().secrets();
  Constitution& constitution = definition.constitution;
  for (std::string* text :
       {&definition.name, &constitution.immutable_directives, &constitution.mutable_prompt})
    *text = storage::mask_url_credentials(secrets.mask(std::string_view(*text), tree.stream()));
  definition.metadata = secrets.mask_with_urls(std::move(definition.metadata), tree.stream());
}

/// Masking a field's name or one of its choices, such as `approval_required`, would damage records.
bool could_be_keyword(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return (c >= 'a' && c <= 'z') || c == '_' || c == '.'; });
}

/// Masking an ordinary value, such as a media type, would garble text.
bool is_secret_header(std::string_view name) {
  return std::ranges::any_of(names("*auth*", "*key*", "*token*", "*secret*", "cookie"),
                             [lower = to_lower(name)](auto pattern) { return glob_match(pattern, lower); });
}

}  // namespace

void check_definition(const Definition& definition) {
  if (trim(definition.name).empty() || definition.name.size() > kMaxNameBytes) {
    fail(ErrorKind::invalid_params, "name must have 1 to {} bytes", kMaxNameBytes);
  }
  if (!definition.metadata.is_object()) fail(ErrorKind::invalid_params, "metadata must be an object");
  if (const std::size_t size = to_json(definition).text().size(); size > kMaxDefinitionBytes) {
    fail(ErrorKind::invalid_params, "the agent's definition has {} bytes; the limit is {}", size,
         kMaxDefinitionBytes);
  }
  if (AgentOptions::of(definition).budget_usd.value_or(0) < 0)
    fail(ErrorKind::invalid_params, "budget_usd cannot be negative");
}

Agent add_agent(Tree& tree, std::string id, Definition definition,
                const std::vector<std::string>& subject_ids, const TopKey& maker) {
  mask_definition(tree, definition);
  check_definition(definition);
  check_subject_ids(subject_ids);
  Agent agent = new_agent(tree, std::move(id), std::move(definition));
  agent.subject_ids = united({}, subject_ids);
  const auto parent =
      agent.parent_agent_id ? storage::get<Agent>(tree.rows(), *agent.parent_agent_id) : std::nullopt;
  agent.created_by_key = parent ? parent->created_by_key : maker;
  tree.save("agent.created", agent);
  return agent;
}

Agent change_agent(Tree& tree, const Agent& before, Agent after) {
  mask_definition(tree, after);
  check_definition(after);
  after.updated_at = tree.now();
  tree.save("agent.updated", after, &before);
  if (after.has_live_runs()) signal_live_runs(tree, after.id, Signal::Kind::redefine);
  return after;
}

void configure_agent(Tree& tree, const Definition& definition) {
  const auto before = storage::get<Agent>(tree.rows(), tree.stream());
  const std::string digest = to_hex(sha256(to_json(definition).text()));
  if (before && before->source_sha256 == digest && !before->is_retired()) return;
  Agent agent = before.value_or(new_agent(tree, tree.stream(), {}));
  static_cast<Definition&>(agent) = definition;
  mask_definition(tree, agent);
  agent.source_sha256 = digest;
  if (!before) return tree.save("agent.created", agent);
  if (agent.is_retired()) agent.lifecycle_state = Lifecycle::active;
  change_agent(tree, *before, std::move(agent));
}

std::string prompt_diff(std::string_view before, std::string_view after) {
  const auto lines_of = [](std::string_view text) {
    return text.empty() ? std::vector<std::string_view>{} : split(text, '\n');
  };
  const auto old_lines = lines_of(before);
  const auto new_lines = lines_of(after);
  std::string diff;
  const auto list_missing = [&diff](char sign, const auto& lines, const auto& others) {
    std::multiset<std::string_view> unmatched(others.begin(), others.end());
    for (const std::string_view line : lines) {
      if (unmatched.extract(line).empty())
        diff += fmt::format("{}{} {}", diff.empty() ? "" : "\n", sign, line);
    }
  };
  list_missing('-', old_lines, new_lines);
  list_missing('+', new_lines, old_lines);
  if (diff.empty() && before != after) {  // the same lines in another order
    list_missing('-', old_lines, std::vector<std::string_view>{});
    list_missing('+', new_lines, std::vector<std::string_view>{});
  }
  return diff;
}

PromptHistoryEntry record_prompt_edit(Tree& tree, const Agent& agent, std::string_view content,
                                      std::string reason, std::optional<std::string> approved_by,
                                      const std::vector<std::string>& subject_ids) {
  PromptHistoryEntry entry{tree.new_id("phe"),
                           agent.id,
                           prompt_diff(agent.constitution.mutable_prompt, content),
                           std::move(reason),
                           tree.now(),
                           std::move(approved_by),
                           subject_ids.empty() ? agent.subject_ids : subject_ids};
  tree.save("prompt.modified", entry);
  return entry;
}

bool has_server_credentials(const storage::Reader& rows, const storage::DataFolder& keys,
                            const std::string& agent_id) {
  const auto stored = storage::get<AgentCredentials>(rows, agent_id);
  return stored && keys.unseal(stored->sealed) != Json::empty_object().text();
}

void mask_server_credentials(storage::Secrets& secrets, std::string_view tree,
                             const ServerCredentials& credentials) {
  const auto add = [&](std::string_view value) {
    if (!could_be_keyword(value)) secrets.add(value, tree);
  };
  for (const auto& [server, auth] : credentials) {
    add(auth.bearer.value_or(""));
    for (const auto& [name, value] : auth.headers) {
      if (!is_secret_header(name)) continue;
      // A server that quotes it may leave out the scheme before it.
      add(to_lower(name) == "authorization" ? std::string_view(value).substr(value.find(' ') + 1) : value);
    }
    secrets.add_url(auth.url.value_or(""), tree);
  }
}

Json TreeDecider::decide(Tree& tree, const RetireAgent& retire) {
  const auto agent = storage::require<Agent>(tree.rows(), retire.agent_id);
  const Lifecycle state = retire.state;
  if (agent.lifecycle_state == state) return with_ok(agent);
  if (agent.lifecycle_state == Lifecycle::archived)
    fail(ErrorKind::lifecycle_conflict, "{} is archived", agent.id);
  const std::string reason = state == Lifecycle::archived ? "agent deleted" : std::string(kStoppedByUser);
  // A subagent may outlive the run that made it, and is then found only through its own agent.
  for (std::vector<std::string> ids{agent.id}; !ids.empty();) {
    const std::string id = std::move(ids.back());
    ids.pop_back();
    signal_live_runs(tree, id, Signal::Kind::cancel, reason);
    for (const Agent& child : storage::select<Agent>(tree.rows(), {"parent", id})) ids.push_back(child.id);
  }
  return with_ok(tree.update(fmt::format("agent.{}", name_of(state)), agent, [&](Agent& retired) {
    retired.lifecycle_state = state;
    retired.updated_at = tree.now();
  }));
}

}  // namespace helix::actors
