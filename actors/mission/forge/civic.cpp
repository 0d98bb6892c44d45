/// GitHub through Civic, whose `github-remote-*` tools are those of GitHub's own MCP server.

#include <charconv>
#include <future>

#include "actors/mission/forge/forge.hpp"
#include "actors/tools/toolbox.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kGitHubTools = "mcp.civic.github-remote-";
constexpr std::chrono::seconds kCivicTimeout{90};

/// Waits for work that reports to a `Done`; none if it does not in time.
template <class T>
std::optional<Result<T>> awaited(const std::function<Cancel(Done<T>)>& work) {
  const auto promise = std::make_shared<std::promise<Result<T>>>();
  auto future = promise->get_future();
  const Cancel cancel = work([promise](Result<T> outcome) { promise->set_value(std::move(outcome)); });
  if (future.wait_for(kCivicTimeout) == std::future_status::ready) return future.get();
  if (cancel) cancel();
  return std::nullopt;
}

clients::PullRequest pull_in(JsonView given) {
  clients::PullRequest pull{0, given["html_url"].string(given["url"].view())};
  const std::string_view last = split(pull.url, '/').back();
  std::from_chars(last.data(), last.data() + last.size(), pull.number);
  return pull;
}

class CivicForge final : public Forge {
 public:
  CivicForge(const Mission& mission, clients::GitHubRepo repo)
      : services_(mission.services()),
        run_(mission.run().record()),
        started_(mission.run().log().started()),
        repo_(std::move(repo)) {
    started_.definition->toolset = {fmt::format("{}*", kGitHubTools)};
  }

  clients::Issue read_issue(std::int64_t number) override {
    const JsonDoc given = read("issue_read", json_object("method", "get", "issue_number", number));
    clients::Issue issue{given["title"].string(), given["html_url"].string(), given["user"]["login"].string(),
                         given["body"].string()};
    const JsonDoc comments =
        read("issue_read", json_object("method", "get_comments", "issue_number", number, "perPage", 100));
    for (const JsonView each : comments.items())
      issue.comments.push_back({each["user"]["login"].string(), each["body"].string()});
    return issue;
  }

  std::optional<clients::PullRequest> find_pull_request(const std::string& head) override {
    const JsonDoc pulls =
        read("list_pull_requests", json_object("head", repo_.owner + ':' + head, "state", "all"));
    for (const JsonView each : pulls.items()) {
      if (each["head"]["ref"].view() == head) return pull_in(each);
    }
    return std::nullopt;
  }

  DraftOutcome open_draft(const clients::NewPullRequest& pull, const Json& resume) override {
    using enum clients::PullOutcome::Status;
    if (pull.base.empty())
      return {{not_opened, {}, "through Civic, the base must be a branch; name one with --base"}};
    if (auto found = try_result([&] { return find_pull_request(pull.head); }); found.ok() && found.value()) {
      return {{opened, *found.value()}};
    }
    const Json args = json_object("title", pull.title, "body", pull.body, "head", pull.head, "base",
                                  pull.base, "draft", true);
    const auto called = try_result([&] { return call("create_pull_request", args, resume); });
    if (!called.ok()) return {{not_opened, {}, called.error().what()}};
    const ToolResult& result = called.value();
    if (result.status == ToolResult::Status::ok) {
      const auto made = try_result([&] { return pull_in(JsonDoc::parse(result.text)); });
      if (made.ok() && !made.value().url.empty()) return {{opened, made.value()}};
    }
    const bool was_refused =
        result.status == ToolResult::Status::failed || result.status == ToolResult::Status::suspended;
    return {{was_refused ? not_opened : unknown, {}, one_line(result.text, kMaxProblemBytes)}, result.resume};
  }

 private:
  static constexpr std::size_t kMaxProblemBytes = 1000;

  ToolResult call(std::string_view name, const Json& args, const Json& resume) {
    if (!tools_) {
      auto listed = awaited<Toolset>(
          [&](Done<Toolset> done) { return services_.toolbox->resolve(started_, std::move(done)); });
      if (!listed) fail(ErrorKind::internal, "Civic did not list its tools in time");
      tools_ = listed->value();
    }
    const auto tool =
        std::dynamic_pointer_cast<const OutsideTool>(tools_->find(fmt::format("{}{}", kGitHubTools, name)));
    if (!tool) {
      fail(ErrorKind::invalid_params, "Civic offers no github-remote-{}{}", name,
           tools_->missing().empty() ? "" : ": " + tools_->missing().front().reason);
    }
    const ToolUse use{run_.id,
                      run_,
                      started_,
                      std::string(name),
                      merged(json_object("owner", repo_.owner, "repo", repo_.name), args),
                      resume};
    auto result =
        awaited<ToolResult>([&](Done<ToolResult> done) { return tool->call(use, std::move(done)); });
    return result ? result->value() : ToolResult{ToolResult::Status::unknown, "Civic did not answer in time"};
  }

  JsonDoc read(std::string_view name, const Json& args) {
    const ToolResult result = call(name, args, {});
    if (result.status != ToolResult::Status::ok)
      fail(ErrorKind::invalid_params, "Civic: {}", one_line(result.text, kMaxProblemBytes));
    return JsonDoc::parse(result.text);
  }

  Services& services_;
  const Run run_;
  RunStarted started_;
  const clients::GitHubRepo repo_;
  std::optional<Toolset> tools_;
};

}  // namespace

std::shared_ptr<Forge> make_civic_forge(const Mission& mission, clients::GitHubRepo repo) {
  return std::make_shared<CivicForge>(mission, std::move(repo));
}

}  // namespace helix::actors
