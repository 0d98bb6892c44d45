#include "clients/mcp/client.hpp"

#include "protocol/base/fields.hpp"

namespace helix::clients {
namespace {

constexpr int kMaxToolPages = 200;
constexpr std::size_t kMaxToolsOfServer = 2000;
constexpr std::size_t kMaxToolListBytes = 16 << 20;
constexpr int kMaxInputRounds = 16;

}  // namespace

struct McpClient::Job {
  McpAsk ask;
  std::function<void(RpcOutcome)> done;  ///< empty once cancelled
  Json first_params = ask.params;
  Cancel step;
  bool reconnected = false;
  int rounds = 0;
};

void McpClient::refresh_tools(Done<> done) {
  list_page(Json::empty_object(), {}, kMaxToolPages, std::move(done));
}

void McpClient::list_page(Json params, std::vector<McpTool> tools, int pages_left, Done<> done) {
  submit({"tools/list", std::move(params)}, [self = shared_from_this(), tools = std::move(tools), pages_left,
                                             done = std::move(done)](RpcOutcome outcome) mutable {
    if (!outcome.has_result()) return done(Error(ErrorKind::internal, outcome.complaint()));
    for (const JsonView definition : outcome.answer["result"]["tools"].items()) {
      if (auto tool = read_mcp_tool(definition)) tools.push_back(std::move(*tool));
    }
    std::size_t bytes = 0;
    for (const McpTool& tool : tools)
      bytes += tool.name.size() + tool.description.size() + tool.schema.text().size();
    if (bytes > kMaxToolListBytes)
      return done(make_error(ErrorKind::internal, "its list of tools is larger than {} MiB",
                             kMaxToolListBytes >> 20));
    if (pages_left == 0 || tools.size() > kMaxToolsOfServer)
      return done(Error(ErrorKind::internal, "its list of tools has no end"));
    const JsonView cursor = outcome.answer["result"]["nextCursor"];
    if (cursor.is_null()) {
      self->tools_ = std::move(tools);
      return done(Unit{});
    }
    self->list_page(json_object("cursor", cursor), std::move(tools), pages_left - 1, std::move(done));
  });
}

Cancel McpClient::call(const McpCall& call, std::function<void(RpcOutcome)> done) {
  return submit({"tools/call", json_object("name", call.tool.name, "arguments", call.arguments), call.meta,
                 routing_headers(call.tool, call.arguments), call.timeout},
                std::move(done));
}

Cancel McpClient::submit(McpAsk ask, std::function<void(RpcOutcome)> done) {
  const auto job = std::make_shared<Job>(Job{std::move(ask), std::move(done)});
  loop_.post([self = shared_from_this(), job] { self->dispatch(job); });
  return [weak = weak_from_this(), unfinished = std::weak_ptr(job)] {
    const auto self = weak.lock();
    if (!self) return;
    self->loop_.post([job = unfinished.lock()] {
      if (!job) return;
      job->done = {};
      if (job->step) job->step();
    });
  };
}

void McpClient::dispatch(const std::shared_ptr<Job>& job) {
  if (!job->done) return;
  if (!session_) {
    awaiting_session_.push_back(job);
    if (awaiting_session_.size() == 1) connect();
    return;
  }
  job->step = session_->ask(job->ask, [self = shared_from_this(), job, asked = session_](RpcOutcome outcome) {
    self->take(job, asked.get(), std::move(outcome));
  });
}

void McpClient::connect() {
  const auto session = std::make_shared<McpSession>(loop_, endpoint_);
  session->open([self = shared_from_this(), session](Result<> opened) {
    if (opened.ok()) self->session_ = session;
    for (const auto& job : std::exchange(self->awaiting_session_, {})) {
      if (opened.ok()) {
        self->dispatch(job);
      } else if (job->done) {
        job->done({RpcOutcome::Status::not_sent, opened.error().what()});
      }
    }
  });
}

void McpClient::take(const std::shared_ptr<Job>& job, const McpSession* asked, RpcOutcome outcome) {
  using enum RpcOutcome::Status;
  // A call may be slow, but a server that cannot list its tools has hung. Calls in flight keep their session.
  const bool has_hung = outcome.status == unknown && job->ask.method == "tools/list";
  if ((outcome.status == stale || has_hung) && session_.get() == asked) session_.reset();
  if (outcome.status == stale) {
    if (!std::exchange(job->reconnected, true)) return dispatch(job);
    outcome = {not_sent, outcome.problem};
  }
  if (const JsonView result = outcome.answer["result"]; result["resultType"].view() == "input_required") {
    if (result["inputRequests"].members().empty() && ++job->rounds <= kMaxInputRounds) {
      job->ask.params = merged(job->first_params, json_object("requestState", result["requestState"]));
      return dispatch(job);
    }
    outcome = {not_sent, "it asked for input that Helix does not offer"};
  }
  job->done(std::move(outcome));
}

}  // namespace helix::clients
