#include "actors/mission/forges.hpp"

#include <charconv>

#include "actors/tools/mcp/mcp_source.hpp"
#include "protocol/base/steps.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

using clients::PullOutcome;
using FoundPull = std::optional<clients::PullRequest>;

constexpr std::string_view kGitHubTools = "mcp.civic.github-remote-";
constexpr std::chrono::seconds kCivicTimeout{90};
constexpr std::size_t kMaxProblemBytes = 1000;

clients::PullRequest pull_in(JsonView given) {
  clients::PullRequest pull{0, given["html_url"].string(given["url"].view())};
  const std::string_view last = split(pull.url, '/').back();
  std::from_chars(last.data(), last.data() + last.size(), pull.number);
  return pull;
}

PullOutcome outcome_of(const Result<ToolResult>& called) {
  using enum PullOutcome::Status;
  if (!called.ok()) return {not_opened, {}, called.error().what()};
  const ToolResult& result = called.value();
  if (result.status == ToolResult::Status::ok) {
    const auto made = try_result([&] { return pull_in(JsonDoc::parse(result.text)); });
    if (made.ok() && !made.value().url.empty()) return {opened, made.value()};
  }
  const bool was_refused =
      result.status == ToolResult::Status::failed || result.status == ToolResult::Status::suspended;
  return {was_refused ? not_opened : unknown, {}, one_line(result.text, kMaxProblemBytes), result.resume};
}

/// GitHub through Civic, whose `github-remote-*` tools are those of GitHub's own MCP server. It makes one
/// call at a time.
class CivicForge final : public clients::Forge, public std::enable_shared_from_this<CivicForge> {
 public:
  CivicForge(const Toolbox& toolbox, clients::HttpLoop& loop, const RunLog& mission, clients::GitHubRepo repo)
      : toolbox_(toolbox),
        loop_(loop),
        run_(mission.record()),
        started_(mission.started()),
        repo_(std::move(repo)) {
    started_.definition->toolset = {fmt::format("{}*", kGitHubTools)};
  }

  void read_issue(std::int64_t number, Done<clients::Issue> done) const override {
    const auto add_comments = [self = shared_from_this(), number, done](const JsonDoc& given) {
      self->read("issue_read", json_object("method", "get_comments", "issue_number", number, "perPage", 100),
                 and_then(done, [given, done](const JsonDoc& comments) {
                   clients::Issue issue{given["title"].string(), given["html_url"].string(),
                                        given["user"]["login"].string(), given["body"].string()};
                   for (const JsonView each : comments.items())
                     issue.comments.push_back({each["user"]["login"].string(), each["body"].string()});
                   done(std::move(issue));
                 }));
    };
    read("issue_read", json_object("method", "get", "issue_number", number), and_then(done, add_comments));
  }

  void find_pull_request(const std::string& head, Done<FoundPull> done) const override {
    read("list_pull_requests", json_object("head", repo_.owner + ':' + head, "state", "all"),
         and_then(done, [head, done](const JsonDoc& pulls) {
           for (const JsonView each : pulls.items()) {
             if (each["head"]["ref"].view() == head) return done(FoundPull(pull_in(each)));
           }
           done(FoundPull());
         }));
  }

  void open_draft(const clients::NewPullRequest& pull, const Json& resume,
                  Done<PullOutcome> done) const override {
    using enum PullOutcome::Status;
    if (pull.base.empty())
      return done(
          PullOutcome{not_opened, {}, "through Civic, the base must be a branch; name one with --base"});
    find_pull_request(pull.head, [self = shared_from_this(), pull, resume, done](Result<FoundPull> found) {
      if (found.ok() && found.value()) return done(PullOutcome{opened, *found.value()});
      const Json args = json_object("title", pull.title, "body", pull.body, "head", pull.head, "base",
                                    pull.base, "draft", true);
      self->call("create_pull_request", args, resume,
                 [done](const Result<ToolResult>& called) { done(outcome_of(called)); });
    });
  }

 private:
  /// Starts `work`, and gives `done` its outcome, or else `late` once the time is up.
  template <class T>
  void in_time(const std::function<Cancel(Done<T>)>& work, Result<T> late, Done<T> done) const {
    const auto is_over = std::make_shared<std::atomic<bool>>();
    const Done<T> end = [is_over, done](Result<T> outcome) {
      if (!is_over->exchange(true)) done(std::move(outcome));
    };
    const auto begun = try_result([&] { return work(end); });
    if (!begun.ok()) return end(begun.error());
    loop_.after(kCivicTimeout, [is_over, done, late, cancel = begun.value()] {
      if (is_over->exchange(true)) return;
      if (cancel) cancel();
      done(late);
    });
  }

  void call(const std::string& name, const Json& args, const Json& resume,
            const Done<ToolResult>& done) const {
    const Done<Toolset> with_tools =
        and_then(done, [self = shared_from_this(), name, args, resume, done](Toolset tools) {
          self->call_among(self->tools_.emplace(std::move(tools)), name, args, resume, done);
        });
    if (tools_) return with_tools(*tools_);
    in_time<Toolset>([this](Done<Toolset> listed) { return toolbox_.resolve(started_, std::move(listed)); },
                     Error(ErrorKind::internal, "Civic did not list its tools in time"), with_tools);
  }

  void call_among(const Toolset& tools, const std::string& name, const Json& args, const Json& resume,
                  const Done<ToolResult>& done) const {
    const auto tool =
        std::dynamic_pointer_cast<const OutsideTool>(tools.find(fmt::format("{}{}", kGitHubTools, name)));
    if (!tool) {
      fail(ErrorKind::invalid_params, "Civic offers no github-remote-{}{}", name,
           tools.missing().empty() ? "" : ": " + tools.missing().front().reason);
    }
    const ToolUse use{
        run_.id, run_, started_, name, merged(json_object("owner", repo_.owner, "repo", repo_.name), args),
        resume};
    // The tool must last until it has answered.
    in_time<ToolResult>([&](Done<ToolResult> called) { return tool->call(use, std::move(called)); },
                        ToolResult{ToolResult::Status::unknown, "Civic did not answer in time"},
                        [tool, done](Result<ToolResult> result) { done(std::move(result)); });
  }

  void read(const std::string& name, const Json& args, const Done<JsonDoc>& done) const {
    call(name, args, {}, and_then(done, [done](const ToolResult& result) {
           if (result.status != ToolResult::Status::ok)
             fail(ErrorKind::invalid_params, "Civic: {}", one_line(result.text, kMaxProblemBytes));
           done(JsonDoc::parse(result.text));
         }));
  }

  const Toolbox& toolbox_;
  clients::HttpLoop& loop_;
  const Run run_;
  RunStarted started_;
  const clients::GitHubRepo repo_;
  mutable std::optional<Toolset> tools_;
};

}  // namespace

std::shared_ptr<clients::Forge> Forges::of(const std::string& remote, const RunLog& mission,
                                           bool to_publish) const {
  if (remote.empty())
    fail(ErrorKind::invalid_params, "the repository has no remote, so no issues or pull requests");
  clients::GitHubRepo repo = clients::github_repo_of(remote, settings_.environment());
  if (civic_gateway(settings_))
    return std::make_shared<CivicForge>(toolbox_, loop_, mission, std::move(repo));
  if (to_publish && repo.token.empty())
    fail(ErrorKind::invalid_params, "publishing needs GITHUB_TOKEN, or Civic");
  for (const char* variable : {"GITHUB_TOKEN", "GH_TOKEN"}) settings_.credential(variable);
  return std::make_shared<clients::GitHub>(loop_, std::move(repo));
}

}  // namespace helix::actors
