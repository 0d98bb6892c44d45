#pragma once

#include "actors/agent/agent_state.hpp"
#include "actors/run/run_core.hpp"
#include "actors/tools/gate.hpp"
#include "actors/tools/toolbox.hpp"

namespace helix::actors {

/// Takes a tick's calls, in order, through the gate, their holds and their tools.
class CallStep {
 public:
  /// All must last until any call that was started has ended.
  CallStep(RunCore& run, const AgentState& state, const Toolbox& toolbox)
      : run_(run), state_(state), toolbox_(toolbox) {}

  /// Moves the first open call on by one stage.
  void step(const Toolset& tools);

  /// Answers every open call, as the run is ending.
  void close();

 private:
  void admit(const OpenCall& call, const Toolset& tools);
  void hold_later_calls(const Toolset& tools);
  void carry_out(const OpenCall& call, const Toolset& tools);
  void start_outside(const OpenCall& call, const std::shared_ptr<const OutsideTool>& tool);
  void take_outcome(const OpenCall& call, Result<ToolResult> outcome);

  bool over_ceiling(const OpenCall& call) const;
  /// Throws for arguments that the tool cannot use.
  Ruling ruling_on(const Tool& tool, const Json& args, const Toolset& tools) const;
  /// Whether a run with a subject's data would fetch a URL that it was not given.
  bool could_carry_data_out(const Tool& tool, const Json& args) const;
  void announce(const OpenCall& call, const std::string& tool_name, const Ruling& ruling);
  void hold(const OpenCall& call, const Tool& tool, const Ruling& ruling);
  void hold_again(const OpenCall& call, std::string reason, std::string note, Json resume = {});
  void refuse(const OpenCall& call, const std::string& tool_name, std::string_view rule, const Error& error);
  void answer(const OpenCall& call, bool ok, std::string text, std::optional<ErrorKind> code = {});
  void answer(const OpenCall& call, const Error& error);

  RunCore& run_;
  const AgentState& state_;
  const Toolbox& toolbox_;
};

}  // namespace helix::actors
