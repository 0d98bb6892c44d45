#include "actors/mission/worktree_tools.hpp"

#include <algorithm>

#include "workspace/tools/tools.hpp"

namespace helix::actors {
namespace {

std::string full_name(const ToolSpec& spec) { return "helix." + spec.name; }

class WorktreeTool final : public OutsideTool {
 public:
  WorktreeTool(const ToolSpec& spec, const Executors& executors)
      : OutsideTool({full_name(spec), spec.description, spec.parameters,
                     spec.name == "read_file" || spec.name == "search" ? Effect::read : Effect::write}),
        bare_name_(spec.name),
        executors_(executors) {}

  Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
    const auto address = from_json<WorktreeAddress>(use.started.workspace);
    const ToolJob job{address.assignment, use.call_id, bare_name_, use.args, info().effect == Effect::write};
    const auto answer = [done = std::move(done)](Result<ToolReply> reply) {
      if (!reply.ok()) return done(reply.error());
      done(ToolResult{reply.value().is_error ? ToolResult::Status::failed : ToolResult::Status::ok,
                      std::move(reply.value().text)});
    };
    return send_job<ToolJob>(executors_, {address.context, address.lane, job}, answer);
  }

 private:
  std::string bare_name_;
  const Executors& executors_;
};

class WorktreeTools final : public ToolSource {
 public:
  explicit WorktreeTools(const Executors& executors) {
    for (const ToolSpec& spec : workspace::tool_specs())
      tools_.push_back(std::make_shared<WorktreeTool>(spec, executors));
  }

  bool serves(const RunStarted& run) const override { return !run.workspace.is_null(); }

  Cancel list(const RunStarted& /*run*/, Done<Listing> done) override {
    done(Listing{tools_});
    return {};
  }

 private:
  ToolList tools_;
};

}  // namespace

std::vector<std::string> worktree_tool_names() {
  std::vector<std::string> names;
  std::ranges::transform(workspace::tool_specs(), std::back_inserter(names), full_name);
  return names;
}

std::unique_ptr<ToolSource> make_worktree_tools(const Executors& executors) {
  return std::make_unique<WorktreeTools>(executors);
}

}  // namespace helix::actors
