#include "actors/run/artifacts.hpp"
#include "actors/run/commands.hpp"
#include "actors/run/subagents.hpp"
#include "actors/tools/built_in.hpp"
#include "actors/tools/lifecycle_tools.hpp"
#include "actors/tree/messages.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

struct SpawnArguments {
  std::string name;
  std::string initial_goal;
  Constitution constitution;
  std::vector<std::string> toolset_subset;
  Json ceilings = Json::empty_object();
  Json budgets = Json::empty_object();
  Json metadata = Json::empty_object();

  HELIX_FIELDS(REQUIRED(name, initial_goal), constitution, toolset_subset, ceilings, budgets, metadata)
};

/// The child's metadata, with its parent's `helix` options.
Json child_metadata(const Json& given, const Definition& parent) {
  auto members = from_json<std::map<std::string, Json>>(given, "metadata");
  if (members.contains("helix"))
    fail(ErrorKind::invalid_params, "metadata.helix cannot be set: a subagent has its parent's");
  const JsonDoc inherited(parent.metadata);
  if (inherited["helix"].exists()) members["helix"] = inherited["helix"].json();
  return to_json(members);
}

Json spawn_subagent(const Toolbox& toolbox, RunCore& run, Tree& tree, SpawnArguments& args) {
  const Definition& parent = run.definition();
  for (const std::string& entry : args.toolset_subset) {
    if (!toolbox.covers(parent.toolset, entry)) {
      fail(ErrorKind::not_found, "\"{}\" is not in your toolset, so you cannot pass it on", entry);
    }
  }
  Definition child{.name = std::move(args.name),
                   .constitution = std::move(args.constitution),
                   .toolset = std::move(args.toolset_subset),
                   .ceilings = headroom(run, tree),
                   .budgets = parent.budgets,
                   .runner = parent.runner,
                   .metadata = child_metadata(args.metadata, parent)};
  // An agent must not shed its directives by delegating.
  std::string& directives = child.constitution.immutable_directives;
  if (const std::string& above = parent.constitution.immutable_directives; !directives.starts_with(above)) {
    directives = directives.empty() ? above : above + "\n\n" + directives;
  }
  child.ceilings.max_cycles = std::max(child.ceilings.max_cycles, 1);
  child.ceilings.max_wall_seconds = std::max(child.ceilings.max_wall_seconds, 1);
  child.ceilings.max_subagents = std::max(child.ceilings.max_subagents - 1, 0);
  read_json(JsonDoc(args.ceilings), child.ceilings, {nullptr, "ceilings"});
  read_json(JsonDoc(args.budgets), child.budgets, {nullptr, "budgets"});
  const Run started = spawn(run, tree, {std::move(child), std::move(args.initial_goal)});
  return json_object("child_agent_id", started.agent_id, "child_run_id", started.id);
}

struct PromptEdit {
  std::string content;
  std::string reason;

  HELIX_FIELDS(REQUIRED(content, reason))
  void validate() const {
    if (trim(reason).empty()) fail(ErrorKind::invalid_params, "reason must not be empty");
  }
};

Json edit_prompt(RunCore& run, Tree& tree, PromptEdit& args) {
  return modify_own_prompt(run, tree, args.content, args.reason);
}

struct Letter {
  std::string to_agent_id;
  Json body;
  std::optional<std::string> run_id;

  HELIX_FIELDS(REQUIRED(to_agent_id, body), run_id)
};

Json send_letter(RunCore& run, Tree& tree, Letter& args) {
  if (args.to_agent_id == "parent") args.to_agent_id = run.definition().parent_agent_id.value_or("parent");
  // An agent above this one may have other runs, which did not ask for its work.
  for (const std::string& id : run.record().ancestor_run_ids) {
    const auto above = storage::get<Run>(tree.rows(), id);
    if (!args.run_id && above && above->is_live() && above->agent_id == args.to_agent_id) args.run_id = id;
  }
  const Message message = send_message(tree, {run.record().agent_id, args.to_agent_id, args.run_id,
                                              std::move(args.body), run.record().subject_ids});
  run.emit(MessageSent{message.to_agent_id, message.id});
  return json_object("message_id", message.id);
}

Json read_inbox(RunCore& run, Tree& tree, NoArguments& /*args*/) {
  std::vector<Json> messages;
  for (const Message& unread : unread_messages(tree.rows(), run.record().agent_id, &run.record())) {
    Message read = unread;
    read.delivered_at = read.read_at = tree.now();
    tree.append({"message.read", json_object("id", read.id)});
    storage::put(tree.rows(), read, &unread);
    run.touch(read.subject_ids);
    run.emit(MessageDelivered{read.from_agent_id, read.id});
    messages.push_back(json_object("id", read.id, "from_agent_id", read.from_agent_id, "body", read.body,
                                   "sent_at", read.sent_at));
  }
  return json_object("messages", messages);
}

struct NewArtifact {
  std::string name;
  std::string mime_type = "text/plain";
  std::string content;
  std::optional<std::string> encoding;

  HELIX_FIELDS(REQUIRED(name), RENAMED("mimeType", mime_type), mime_type, REQUIRED(content), encoding)
  void validate() const {
    constexpr std::size_t kMaxNameBytes = 200;
    constexpr std::size_t kMaxMimeTypeBytes = 100;
    if (name.empty() || name.size() > kMaxNameBytes)
      fail(ErrorKind::invalid_params, "name must have 1 to {} bytes", kMaxNameBytes);
    // It becomes a Content-Type header.
    const bool visible = std::ranges::all_of(mime_type, [](char c) { return c >= ' ' && c <= '~'; });
    if (!visible || !glob_match("?*/?*", mime_type) || mime_type.size() > kMaxMimeTypeBytes) {
      fail(ErrorKind::invalid_params, "mimeType must be a media type, such as text/markdown");
    }
    if (encoding && encoding != "base64" && encoding != "text")
      fail(ErrorKind::invalid_params, "encoding must be text or base64");
  }
};

Json keep_artifact(RunCore& run, Tree& tree, NewArtifact& args) {
  const auto bytes = args.encoding == "base64" ? from_base64(args.content) : std::move(args.content);
  if (!bytes) fail(ErrorKind::invalid_params, "content is not base64");
  const Artifact saved = save_artifact(run, tree, std::move(args.name), std::move(args.mime_type), *bytes);
  return json_object("artifactId", saved.id, "name", saved.name, "mimeType", saved.mime_type, "bytes",
                     saved.size_bytes);
}

/// A rule on `mimeType` must see it under either name.
class SaveArtifact final : public RecordTool<NewArtifact> {
 public:
  using RecordTool::RecordTool;

  Json policy_view(const Json& args) const override {
    auto members = from_json<std::map<std::string, Json>>(args);
    members["mimeType"] = members["mime_type"] = to_json(from_json<NewArtifact>(args).mime_type);
    return to_json(members);
  }
};

}  // namespace

void add_tree_tools(Toolbox& toolbox) {
  add_record_tool<SpawnArguments>(
      toolbox,
      {std::string(kSpawnTool),
       "Start a subagent on part of the work. You wait until the subagents of this reply have ended, or one "
       "writes to you, and are then told their results. They spend from your budget.",
       object_schema(R"({"name": {"type": "string"}, "initial_goal": {"type": "string"},
                  "constitution": {"type": "object", "properties": {"immutable_directives": {"type": "string"},
                                                                    "mutable_prompt": {"type": "string"}}},
                  "toolset_subset": {"type": "array", "items": {"type": "string"},
                                     "description": "Full names of those of your tools that it needs."},
                  "ceilings": {"type": "object", "description": "At most, and by default, what you have left.",
                    "properties": {"max_cycles": {"type": "integer"}, "max_subagents": {"type": "integer"},
                      "max_tool_calls_per_cycle": {"type": "integer"}, "max_wall_seconds": {"type": "integer"}}}})",
                     {"name", "initial_goal"}),
       Effect::write},
      R"({"metadata": {"type": "object"},
                  "constitution": {"properties": {"immutable_directives": {}, "mutable_prompt": {},
                                                  "mutable_prompt_policy": {}}},
                  "budgets": {"properties": {"tokens_per_cycle": {}, "tool_calls_per_cycle": {},
                                             "seconds_per_cycle": {}}}})",
      std::bind_front(spawn_subagent, std::cref(toolbox)));
  add_record_tool<PromptEdit>(
      toolbox,
      {"helix.modify_own_prompt", "Replace your working instructions, for this run and later ones.",
       object_schema(R"({"content": {"type": "string", "description": "The whole new text."},
                                 "reason": {"type": "string"}})",
                     {"content", "reason"}),
       Effect::write},
      R"({"mode": {"enum": ["replace", "diff"]}})", edit_prompt);
  add_record_tool<Letter>(
      toolbox,
      {"helix.send_message", "Write to another agent of your tree, waking it if it sleeps.",
       object_schema(
           R"({"to_agent_id": {"type": "string", "description": "Its id, or the word parent."},
                                 "body": {"description": "Any JSON value."}})",
           {"to_agent_id", "body"}),
       Effect::write},
      R"({"run_id": {"type": "string"}})", send_letter);
  toolbox.add(std::make_shared<RecordTool<NoArguments>>(
                  ToolInfo{"helix.inbox_read", "Read your unread messages, oldest first.",
                           object_schema("{}"), Effect::write},
                  read_inbox),
              Toolbox::Offer::every_agent);
  toolbox.add(std::make_shared<SaveArtifact>(
      also_taking({"helix.save_artifact", "Save a file as a lasting result of this run.",
                   object_schema(R"({"name": {"type": "string"}, "mimeType": {"type": "string"},
                                 "content": {"type": "string"},
                                 "encoding": {"type": "string", "enum": ["text", "base64"]}})",
                                 {"name", "mimeType", "content"}),
                   Effect::write},
                  R"({"mime_type": {"type": "string"}})"),
      keep_artifact));
}

}  // namespace helix::actors
