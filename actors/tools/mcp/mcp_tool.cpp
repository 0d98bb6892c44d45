#include "actors/tools/mcp/mcp_tool.hpp"

#include <mutex>

#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxMcpNameBytes = 128;
constexpr std::size_t kMaxMcpDescriptionBytes = 8000;

ToolResult tool_result(const std::string& server, const clients::RpcOutcome& outcome) {
  using enum ToolResult::Status;
  if (const JsonView result = outcome.answer["result"]; result.exists()) {
    return {result["isError"].boolean() ? failed : ok, clients::mcp_result_text(result)};
  }
  return {outcome.status == clients::RpcOutcome::Status::unknown ? unknown : failed,
          fmt::format("the MCP server {}: {}", server, outcome.complaint())};
}

/// One use of a tool. Through Civic it takes several steps, and may end with the call suspended.
class McpUse : public std::enable_shared_from_this<McpUse> {
 public:
  McpUse(clients::HttpLoop& loop, McpServer server, clients::McpCall call, Done<ToolResult> done)
      : loop_(loop), server_(std::move(server)), call_(std::move(call)), done_(std::move(done)) {}

  void start(const Json& resume) {
    const auto suspended = Authorization::of(resume);
    // Civic's job holds the old arguments, so a call that a reviewer has edited starts again.
    const bool can_continue = server_.civic && suspended && !suspended->challenge.job_id.empty() &&
                              suspended->arguments_digest == digest();
    can_continue ? poll(suspended->challenge) : send(call_);
  }

  void cancel() {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    if (step_) step_();
  }

 private:
  void take_step(const std::function<Cancel()>& step) {
    const std::lock_guard lock(mutex_);
    if (!cancelled_) step_ = step();
  }

  void send(const clients::McpCall& call) {
    take_step([&] {
      return server_.client->call(
          call, [self = shared_from_this()](clients::RpcOutcome outcome) { self->judge(outcome); });
    });
  }

  void judge(const clients::RpcOutcome& outcome) {
    const auto challenge =
        server_.civic ? clients::civic_challenge(outcome.answer["result"], server_.civic->url) : std::nullopt;
    if (!challenge) return done_(tool_result(server_.name, outcome));
    challenge->job_id.empty() ? suspend(*challenge) : poll(*challenge);
  }

  void poll(const clients::CivicChallenge& challenge) {
    take_step([&] {
      return clients::poll_civic(
          loop_, *server_.civic, challenge,
          [self = shared_from_this(), challenge](clients::CivicPoll poll) { self->follow(challenge, poll); });
    });
  }

  void follow(clients::CivicChallenge challenge, const clients::CivicPoll& poll) {
    using enum clients::CivicPoll::State;
    constexpr int kMaxContinuations = 10;
    if (poll.state == waiting) {
      if (!poll.link.empty()) challenge.link = poll.link;
      return suspend(challenge);
    }
    if (poll.state == failed || ++continuations_ > kMaxContinuations) {
      return done_(ToolResult{ToolResult::Status::failed,
                              "the authorization with Civic failed, so the call was not made"});
    }
    send({{std::string(clients::kContinueJob)},
          json_object("jobId", challenge.job_id),
          call_.meta,
          call_.timeout});
  }

  void suspend(const clients::CivicChallenge& challenge) {
    const std::string where = challenge.link.empty() ? "in Civic" : "at " + challenge.link;
    const char* then =
        challenge.job_id.empty() ? "then approve this hold" : "and the run will go on by itself";
    done_(ToolResult{ToolResult::Status::suspended, fmt::format("Authorize this call {} {}.", where, then),
                     "authorization_required", to_json(Authorization{challenge, digest()})});
  }

  std::string digest() const { return to_hex(sha256(call_.arguments.text())); }

  clients::HttpLoop& loop_;
  McpServer server_;
  clients::McpCall call_;
  Done<ToolResult> done_;
  int continuations_ = 0;
  std::mutex mutex_;
  Cancel step_;             ///< under `mutex_`
  bool cancelled_ = false;  ///< under `mutex_`
};

class McpServerTool final : public OutsideTool {
 public:
  McpServerTool(clients::HttpLoop& loop, const McpServer& server, clients::McpTool tool)
      : OutsideTool({fmt::format("mcp.{}.{}", server.name, tool.name),
                     clip(tool.description, kMaxMcpDescriptionBytes), tool.schema,
                     server.trusted && tool.read_only ? Effect::read : Effect::external,
                     server.configured_name.empty()
                         ? ""
                         : fmt::format("mcp.{}.{}", server.configured_name, tool.name)}),
        loop_(loop),
        server_(server),
        tool_(std::move(tool)) {}

  Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
    const Json meta = json_object("agent_id", use.started.agent_id, "run_id", use.started.run_id, "call_id",
                                  use.call_id, "subject_ids", use.started.subject_ids);
    const auto running = std::make_shared<McpUse>(
        loop_, server_, clients::McpCall{tool_, use.args, meta, server_.timeout}, std::move(done));
    running->start(use.resume);
    return [running] { running->cancel(); };
  }

 private:
  clients::HttpLoop& loop_;
  McpServer server_;
  clients::McpTool tool_;
};

}  // namespace

std::shared_ptr<const Tool> make_mcp_tool(clients::HttpLoop& loop, const McpServer& server,
                                          clients::McpTool tool) {
  // Reviewers and rules go by the name, so it must be what it looks like.
  if (one_line(tool.name, kMaxMcpNameBytes) != tool.name) return nullptr;
  if (server.civic && tool.name == clients::kContinueJob) return nullptr;
  return std::make_shared<McpServerTool>(loop, server, std::move(tool));
}

}  // namespace helix::actors
