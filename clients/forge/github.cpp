#include "clients/forge/github.hpp"

#include <algorithm>

#include "clients/http/address.hpp"
#include "protocol/base/steps.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

constexpr int kMaxCommentPages = 5;
constexpr std::size_t kMaxPullTitleBytes = 250;
constexpr std::size_t kMaxPullBodyBytes = 65'000;

/// The `rel="next"` URL of a `Link` header; empty on the last page.
std::string next_page(std::string_view links) {
  const auto end = links.find(">; rel=\"next\"");
  if (end == std::string_view::npos) return "";
  const auto start = links.rfind('<', end) + 1;
  return std::string(links.substr(start, end - start));
}

PullRequest pull_from(JsonView given) { return {given["number"].integer(), given["html_url"].string()}; }

}  // namespace

GitHubRepo github_repo_of(std::string_view remote_url,
                          const std::map<std::string, std::string>& environment) {
  const auto value = [&](const char* name) { return environment.contains(name) ? environment.at(name) : ""; };
  // With these as slashes, every spelling of a remote ends in host, perhaps port, owner and name.
  std::string path(trim(remote_url));
  std::ranges::replace_if(
      path, [](char c) { return c == ':' || c == '@'; }, '/');
  auto parts = split(path, '/');
  std::erase(parts, "");
  if (parts.size() < 2) fail(ErrorKind::invalid_params, "the remote does not name an owner and a repository");
  const bool is_github = std::any_of(parts.begin(), parts.end() - 2, [](std::string_view part) {
    return to_lower(part) == "github.com" || part.ends_with(".github.com") || part.starts_with("github.com-");
  });
  GitHubRepo repo{value("GITHUB_API_URL"), std::string(parts[parts.size() - 2]), std::string(parts.back()),
                  value(value("GITHUB_TOKEN").empty() ? "GH_TOKEN" : "GITHUB_TOKEN")};
  if (repo.api_url.empty() && !is_github) {
    fail(ErrorKind::invalid_params,
         "the remote is not on github.com; for GitHub Enterprise, set GITHUB_API_URL");
  }
  if (repo.api_url.empty()) repo.api_url = "https://api.github.com";
  if (repo.api_url.ends_with('/')) repo.api_url.pop_back();
  if (repo.name.ends_with(".git")) repo.name.resize(repo.name.size() - 4);
  return repo;
}

void GitHub::read_issue(std::int64_t number, Done<Issue> done) const {
  get(url_of(fmt::format("/issues/{}", number)),
      and_then(done, [*this, number, done](const HttpResponse& response) {
        const JsonDoc given = response.json();
        if (given["pull_request"].exists())
          fail(ErrorKind::invalid_params, "#{} is a pull request, not an issue", number);
        add_comments({given["title"].string(), given["html_url"].string(), given["user"]["login"].string(),
                      given["body"].string()},
                     url_of(fmt::format("/issues/{}/comments?per_page=100", number)), kMaxCommentPages, done);
      }));
}

void GitHub::add_comments(Issue issue, const std::string& url, int pages_left,
                          const Done<Issue>& done) const {
  // The token goes to no other host, whatever a link says.
  if (pages_left == 0 || origin_of(url) != origin_of(repo_.api_url)) return done(std::move(issue));
  get(url, and_then(done, [*this, issue, pages_left, done](const HttpResponse& response) {
        Issue longer = issue;
        const JsonDoc comments = response.json();
        for (const JsonView comment : comments.items())
          longer.comments.push_back({comment["user"]["login"].string(), comment["body"].string()});
        add_comments(std::move(longer), next_page(response.header("link")), pages_left - 1, done);
      }));
}

void GitHub::find_pull_request(const std::string& head, Done<std::optional<PullRequest>> done) const {
  get(url_of("/pulls?state=all&head=" + url_escape(repo_.owner + ":" + head)),
      and_then(done, [head, done](const HttpResponse& response) {
        const JsonDoc pulls = response.json();
        // GitHub ignores a filter that it cannot resolve, and lists everything.
        for (const JsonView pull : pulls.items()) {
          if (pull["head"]["ref"].view() == head) return done(std::optional(pull_from(pull)));
        }
        done(std::optional<PullRequest>());
      }));
}

void GitHub::open_draft(const NewPullRequest& pull, const Json& /*resume*/, Done<PullOutcome> done) const {
  using enum PullOutcome::Status;
  const Done<PullOutcome> end = [done = std::move(done)](const Result<PullOutcome>& outcome) {
    done(outcome.ok() ? outcome.value() : PullOutcome{not_opened, {}, outcome.error().what()});
  };
  find_pull_request(pull.head, and_then(end, [*this, pull, end](const std::optional<PullRequest>& existing) {
                      if (existing) return end(PullOutcome{opened, *existing});
                      if (!pull.base.empty()) return post_draft(pull, pull.base, end);
                      get(url_of(""), and_then(end, [*this, pull, end](const HttpResponse& repository) {
                            post_draft(pull, repository.json()["default_branch"].string(), end);
                          }));
                    }));
}

void GitHub::post_draft(const NewPullRequest& pull, const std::string& base,
                        const Done<PullOutcome>& done) const {
  using enum PullOutcome::Status;
  HttpRequest request = request_to(url_of("/pulls"));
  request.method = "POST";
  request.headers["Content-Type"] = "application/json";
  request.body = json_object("title", one_line(pull.title, kMaxPullTitleBytes), "head", pull.head, "base",
                             base, "body", clip_middle(pull.body, kMaxPullBodyBytes), "draft", true)
                     .text();
  request.fresh_connection = true;
  loop_.send(std::move(request), [*this, head = pull.head, done](const HttpResponse& response) {
    if (response.ok()) return done(PullOutcome{opened, pull_from(response.json())});
    const PullOutcome posted{response.had_no_effect() ? not_opened : unknown, {}, explain(response)};
    // Finding it proves success. Not finding it proves nothing, since GitHub may still be at work.
    find_pull_request(head, [posted, done](Result<std::optional<PullRequest>> found) {
      done(found.ok() && found.value() ? PullOutcome{opened, *found.value()} : posted);
    });
  });
}

std::string GitHub::url_of(std::string_view path) const {
  return fmt::format("{}/repos/{}/{}{}", repo_.api_url, url_escape(repo_.owner), url_escape(repo_.name),
                     path);
}

HttpRequest GitHub::request_to(std::string url) const {
  Headers headers = bearer(repo_.token);
  headers["Accept"] = "application/vnd.github+json";
  headers["X-GitHub-Api-Version"] = "2022-11-28";
  // A renamed repository redirects. libcurl keeps the token from any other host.
  return {.url = std::move(url),
          .headers = std::move(headers),
          .timeout = std::chrono::seconds(30),
          .follow_redirects = true};
}

void GitHub::get(const std::string& url, Done<HttpResponse> done) const {
  loop_.send(request_to(url), [*this, done = std::move(done)](HttpResponse response) {
    if (response.ok()) return done(std::move(response));
    done(Error(response.status == 404 ? ErrorKind::not_found : ErrorKind::internal, explain(response)));
  });
}

std::string GitHub::explain(const HttpResponse& response) const {
  const JsonDoc body = response.json();
  std::string why = body["message"].is_string()
                        ? fmt::format("HTTP {}: {}", response.status, body["message"].view())
                        : response.problem();
  for (const JsonView error : body["errors"].items()) {
    why +=
        "; " + error["message"].string(error.view(error["field"].string() + " is " + error["code"].string()));
  }
  if (const auto wait = response.retry_after(now())) {
    why += fmt::format("; try again in {} s", wait->count() / 1000);
  } else if (response.header("x-ratelimit-remaining") == "0") {
    const auto reset = parse_duration(std::string(response.header("x-ratelimit-reset")) + "s");
    if (reset) why += "; the rate limit resets at " + format_time(Time(*reset));
  } else if (const auto needed = response.header("x-accepted-github-permissions");
             response.status == 403 && !needed.empty()) {
    why += fmt::format("; the token needs {}", needed);
  } else if (response.status == 401 || response.status == 404) {
    why +=
        repo_.token.empty() ? "; GITHUB_TOKEN is not set" : "; check that the token can see the repository";
  }
  return one_line(fmt::format("GitHub, for {}/{}: {}", repo_.owner, repo_.name, why), 500);
}

}  // namespace helix::clients
