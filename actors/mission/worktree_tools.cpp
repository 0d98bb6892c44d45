#include "actors/mission/worktree_tools.hpp"

#include <algorithm>

#include "actors/mission/crew.hpp"
#include "workspace/tools/tools.hpp"

namespace helix::actors {
namespace {

std::string full_name(const ToolSpec& spec) { return "helix." + spec.name; }

class WorktreeTool final : public OutsideTool {
 public:
  explicit WorktreeTool(const ToolSpec& spec)
      : OutsideTool({full_name(spec), spec.description, spec.parameters,
                     spec.name == "read_file" || spec.name == "search" ? Effect::read : Effect::write}),
        bare_name_(spec.name) {}

  Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
    const auto address = from_json<WorktreeAddress>(use.started.workspace);
    const ToolJob job{address.assignment, use.call_id, bare_name_, use.args, info().effect == Effect::write};
    send_job(*the_services->crew, address.site, address.lane, job,
             [done = std::move(done)](Result<ToolReply> reply) {
               if (!reply.ok()) return done(reply.error());
               done(ToolResult{reply.value().is_error ? ToolResult::Status::failed : ToolResult::Status::ok,
                               std::move(reply.value().text)});
             });
    return [crew = the_services->crew, run_id = address.site.run_id, lane = address.lane] {
      crew->halt(run_id, lane);
    };
  }

 private:
  std::string bare_name_;
};

class WorktreeTools final : public ToolSource {
 public:
  WorktreeTools() {
    for (const ToolSpec& spec : workspace::tool_specs())
      tools_.push_back(std::make_shared<WorktreeTool>(spec));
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

std::unique_ptr<ToolSource> make_worktree_tools() { return std::make_unique<WorktreeTools>(); }

}  // namespace helix::actors
