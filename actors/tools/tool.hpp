#pragma once

#include <memory>
#include <mutex>

#include "protocol/base/async.hpp"
#include "protocol/events/run.hpp"
#include "protocol/schema/json_schema.hpp"

namespace helix::actors {

class Ledger;
class RunCore;

struct ToolInfo {
  std::string name;  ///< in full: `helix.send_email`, `mcp.crm.find`
  std::string description;
  Json parameters = Json::empty_object();  ///< a JSON Schema
  Effect effect = Effect::external;
  /// Its name in the configuration, if a caller has attached the same server under another. Rules that hold
  /// or deny by that name still apply.
  std::string configured_name;
  /// The schema that arguments must fit, if the tool takes more than `parameters` tells a model of.
  Json accepted;

  bool is_own() const { return name.starts_with("helix."); }
};

/// Something that an agent can call. One object serves many runs, on many threads.
class Tool {
 public:
  explicit Tool(ToolInfo info) : info_(std::move(info)) {}
  virtual ~Tool() = default;

  const ToolInfo& info() const { return info_; }

  /// What the tool lacks in order to work, such as a table of the configuration; none if it is ready.
  virtual std::optional<std::string> missing() const { return std::nullopt; }

  /// Compiled when it is first needed.
  const JsonSchema& schema() const;

  /// Throws if the arguments are unusable or do not fit the schema, and returns any part of the schema that
  /// could not be applied. It runs before policy, so no reviewer is asked about a call that cannot be made,
  /// and again on arguments that a reviewer has edited.
  std::optional<std::string> vet(const Json& args) const;

  /// Throws for arguments that are unusable in a way that the schema does not say.
  virtual void check(JsonView /*args*/) const {}

  /// The arguments as policy patterns should see them, where that differs from how they were given.
  virtual Json policy_view(const Json& args) const { return args; }

 private:
  ToolInfo info_;
  mutable std::once_flag compiled_;
  mutable std::shared_ptr<const JsonSchema> schema_;
};

/// A tool whose whole effect is in the journal. It commits with its result, so it happens exactly once.
class TreeTool : public Tool {
 public:
  using Tool::Tool;

  /// Returns what the model reads. It may throw, to give the model an error, only before it has written.
  virtual Json run(RunCore& run, Ledger& tree, JsonView args) const = 0;
};

/// One call of an outside tool. The references last only until `call` returns.
struct ToolUse {
  /// See `RunCore::holder`.
  const std::string& holder;
  const Run& run;
  const RunStarted& started;
  std::string call_id;
  Json args;
  Json resume;  ///< from the suspension that this call carries on from; null otherwise
};

struct ToolResult {
  enum class Status {
    ok,
    failed,     ///< the model is told why; an irreversible call certainly had no effect, or reported its own
    unknown,    ///< the call left and no answer came; an irreversible one goes back to its reviewer
    suspended,  ///< nothing was done yet: a person is shown `text`, and on approval the call is made again
  };
  Status status = Status::ok;
  std::string text;  ///< a long one is kept as an artifact, and the model gets its start and end
  std::string suspension_reason;
  Json resume;
  std::vector<std::string> subject_ids;  ///< whose records the text shows
};

/// A tool that acts outside the journal. A `read` or `write` one is called again after a crash.
class OutsideTool : public Tool {
 public:
  using Tool::Tool;

  /// Must not block. An error, thrown or delivered, counts as `failed`.
  virtual Cancel call(const ToolUse& use, Done<ToolResult> done) const = 0;
};

using ToolList = std::vector<std::shared_ptr<const Tool>>;

/// Where tools come from that depend on the run, or must be asked for: MCP servers, a mission's worktree.
class ToolSource {
 public:
  struct Listing {
    ToolList tools;
    ToolList granted;  ///< offered whatever the toolset says: those of a server attached to the agent
    std::map<std::string, std::string> unavailable;  ///< why, by tool name or pattern
  };

  virtual ~ToolSource() = default;

  /// Whether the run may have tools from here. It must be cheap.
  virtual bool serves(const RunStarted& run) const = 0;

  /// Lists the run's tools, and must not block. Those that the run's toolset does not allow are dropped
  /// afterwards. It is asked whenever the run wakes, is redefined or starts a cycle.
  virtual Cancel list(const RunStarted& run, Done<Listing> done) = 0;
};

}  // namespace helix::actors
