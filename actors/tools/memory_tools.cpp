#include "actors/run/run_core.hpp"
#include "actors/tools/built_in.hpp"
#include "actors/tree/audience.hpp"
#include "actors/tree/memory.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kUnofferedMemoryArguments =
    R"({"tree_root_id": {}, "subject_id": {"type": "string"}})";

/// A tree tool's arguments may name a tree, but only the run's own.
template <class Args>
struct InOwnTree : Args {
  std::optional<std::string> tree_root_id;

  HELIX_FIELDS(INHERITED(Args), tree_root_id)
  void require_root(const Run& run) const {
    if (tree_root_id.value_or(run.root_agent_id) != run.root_agent_id) {
      fail(ErrorKind::tree_boundary_violation, "an agent can reach only the memory of its own tree");
    }
  }
};

std::vector<std::string> subjects_of(const auto& records) {
  std::vector<std::string> subjects;
  for (const MemoryRecord& record : records) subjects = united(std::move(subjects), record.subject_ids);
  return subjects;
}

Json remember(RunCore& run, Tree& tree, InOwnTree<MemoryWrite>& args) {
  args.require_root(run.record());
  const Audience writer = Audience::of(run.record(), run.definition());
  const MemoryRecord record =
      write_memory(tree, std::move(args), run.record().agent_id, run.record().subject_ids, writer);
  run.touch(record.subject_ids);
  run.emit(MemoryWritten{record.id, record.space, record.key});
  // The model has just written the value, and would pay to read it again.
  Json written = json_object("id", record.id, "namespace", record.space, "key", record.key);
  if (writer.sees(record.subject_ids)) return written;
  return merged(
      written,
      json_object("note", "Only a run that is tagged with its subjects can read it; this one cannot."));
}

Json recall(RunCore& run, Tree& tree, InOwnTree<MemoryRead>& args) {
  args.require_root(run.record());
  const auto page =
      read_memory(tree.rows(), tree.stream(), args, tree.now(), Audience::of(run.record(), run.definition()));
  run.touch(subjects_of(page.items));
  return json_object("records", page.items, "next_cursor", page.next_cursor);
}

Json forget(RunCore& run, Tree& tree, InOwnTree<MemoryFilter>& args) {
  args.require_root(run.record());
  if (!args.id && !args.space) fail(ErrorKind::invalid_params, "give the id of a record, or a namespace");
  return json_object("deleted", delete_memory(tree, args, Audience::of(run.record(), run.definition())));
}

class SearchMemory final : public OutsideTool {
 public:
  SearchMemory(MemoryIndex& index, const WorkLane& readers)
      : OutsideTool(memory_search_info()), index_(index), readers_(readers) {}

  void check(JsonView args) const override { from_json<MemorySearch>(args); }

  Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
    const auto search = from_json<InOwnTree<MemorySearch>>(use.args);
    search.require_root(use.run);
    readers_.post("memory searches", [this, root = use.run.root_agent_id, search,
                                      reader = Audience::of(use.run, *use.started.definition), done] {
      done(try_result([&] {
        const auto found = index_.search(root, search, reader);
        return ToolResult{.text = json_object("records", found).text(), .subject_ids = subjects_of(found)};
      }));
    });
    return {};
  }

 private:
  MemoryIndex& index_;
  const WorkLane& readers_;
};

}  // namespace

void add_memory_tools(Toolbox& toolbox, std::shared_ptr<const Tool> search) {
  add_record_tool<InOwnTree<MemoryWrite>>(
      toolbox,
      {"helix.learning_memory_write",
       "Keep a fact for later runs and for the other agents of your tree. It replaces "
       "any with the same key.",
       object_schema(R"({"namespace": {"type": "string"}, "key": {"type": "string"},
                                 "value": {"description": "Any JSON value."},
                                 "subject_id": {"type": "string", "description": "The person it is about."},
                                 "ttl_seconds": {"type": "integer"}})",
                     {"namespace", "key", "value"}),
       Effect::write},
      kUnofferedMemoryArguments, remember);
  add_record_tool<InOwnTree<MemoryRead>>(
      toolbox,
      {"helix.learning_memory_read", "Read one record by its key, or a namespace, newest first.",
       object_schema(R"({"namespace": {"type": "string"}, "key": {"type": "string"},
                                 "limit": {"type": "integer"}, "cursor": {"type": "string"}})",
                     {"namespace"}),
       Effect::read},
      kUnofferedMemoryArguments, recall);
  toolbox.add(std::move(search), Toolbox::Offer::every_agent);
  add_record_tool<InOwnTree<MemoryFilter>>(
      toolbox,
      {"helix.learning_memory_delete", "Delete a record by its id or its key, or a whole namespace.",
       object_schema(R"({"id": {"type": "string"}, "namespace": {"type": "string"},
                                 "key": {"type": "string"}})"),
       Effect::write},
      kUnofferedMemoryArguments, forget);
}

ToolInfo memory_search_info() {
  return also_taking(
      {"helix.learning_memory_search", "Find the records of a namespace that best match some words.",
       object_schema(R"({"namespace": {"type": "string"}, "query": {"type": "string"},
                                       "k": {"type": "integer", "description": "How many, up to 50."}})",
                     {"namespace", "query"}),
       Effect::read},
      kUnofferedMemoryArguments);
}

std::shared_ptr<const Tool> make_memory_search(MemoryIndex& index, const WorkLane& readers) {
  return std::make_shared<SearchMemory>(index, readers);
}

}  // namespace helix::actors
