#include "actors/mission/worktree_tools.hpp"

#include <algorithm>

#include "workspace/tools/tools.hpp"

namespace helix::actors {
namespace {

std::string full_name(const ToolSpec& spec) { return "helix." + spec.name; }

class WorktreeTool final : public OutsideTool {
 public:
  WorktreeTool(const ToolSpec& spec, const Executors& executors, const Runs& runs)
      : OutsideTool({full_name(spec), spec.description, spec.parameters,
                     spec.name == "read_file" || spec.name == "search" ? Effect::read : Effect::write}),
        bare_name_(spec.name),
        executors_(executors),
        runs_(runs) {}

  Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
    const auto address = from_json<WorktreeAddress>(use.started.workspace);
    const ToolJob job{address.assignment, use.call_id, bare_name_, use.args, info().effect == Effect::write};
    const auto answer = [done = std::move(done)](Result<ToolReply> reply) {
      if (!reply.ok()) return done(reply.error());
      done(ToolResult{reply.value().is_error ? ToolResult::Status::failed : ToolResult::Status::ok,
                      std::move(reply.value().text)});
    };
    return send_job<ToolJob>(
        executors_, {address.context, address.lane, job}, answer,
        [this, mission = address.context.run_id](PlacementNews news) { tell(mission, std::move(news)); });
  }

 private:
  /// The mission sleeps while its sub-run works, so it has no task to hear the news by.
  void tell(const std::string& mission, PlacementNews news) const {
    runs_.send(ToRun{mission, RecordPlacement{std::move(news)}}, [this, mission](const Result<Json>& told) {
      // It may have ended under an earlier leader, and then nobody else frees the slot.
      if (!told.ok() && told.error().kind() == ErrorKind::lifecycle_conflict)
        executors_.send(DismissLanes{mission});
    });
  }

  std::string bare_name_;
  const Executors& executors_;
  const Runs& runs_;
};

class WorktreeTools final : public ToolSource {
 public:
  WorktreeTools(const Executors& executors, const Runs& runs) {
    for (const ToolSpec& spec : workspace::tool_specs())
      tools_.push_back(std::make_shared<WorktreeTool>(spec, executors, runs));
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

std::unique_ptr<ToolSource> make_worktree_tools(const Executors& executors, const Runs& runs) {
  return std::make_unique<WorktreeTools>(executors, runs);
}

}  // namespace helix::actors
