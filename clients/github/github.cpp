#include "clients/github/github.hpp"

#include <algorithm>

#include "clients/http/address.hpp"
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

Issue GitHub::read_issue(std::int64_t number) const {
  const JsonDoc given = get(url_of(fmt::format("/issues/{}", number))).json();
  if (given["pull_request"].exists())
    fail(ErrorKind::invalid_params, "#{} is a pull request, not an issue", number);
  Issue issue{given["title"].string(), given["html_url"].string(), given["user"]["login"].string(),
              given["body"].string()};
  std::string url = url_of(fmt::format("/issues/{}/comments?per_page=100", number));
  // The token goes to no other host, whatever a link says.
  for (int page = 0; page < kMaxCommentPages && origin_of(url) == origin_of(repo_.api_url); ++page) {
    const HttpResponse response = get(url);
    const JsonDoc comments = response.json();
    for (const JsonView comment : comments.items()) {
      issue.comments.push_back({comment["user"]["login"].string(), comment["body"].string()});
    }
    url = next_page(response.header("link"));
  }
  return issue;
}

std::optional<PullRequest> GitHub::find_pull_request(const std::string& head) const {
  const JsonDoc pulls = get(url_of("/pulls?state=all&head=" + url_escape(repo_.owner + ":" + head))).json();
  // GitHub ignores a filter that it cannot resolve, and lists everything.
  for (const JsonView pull : pulls.items()) {
    if (pull["head"]["ref"].view() == head) return pull_from(pull);
  }
  return std::nullopt;
}

PullOutcome GitHub::open_draft(const NewPullRequest& pull) const {
  using enum PullOutcome::Status;
  const auto posted = try_result([&]() -> PullOutcome {
    if (const auto existing = find_pull_request(pull.head)) return {opened, *existing};
    return post_draft(pull);
  });
  if (!posted.ok()) return {not_opened, {}, posted.error().what()};
  if (posted.value().status == opened) return posted.value();
  // Finding it proves success. Not finding it proves nothing, since GitHub may still be at work.
  const auto found = try_result([&] { return find_pull_request(pull.head); });
  return found.ok() && found.value() ? PullOutcome{opened, *found.value()} : posted.value();
}

PullOutcome GitHub::post_draft(const NewPullRequest& pull) const {
  using enum PullOutcome::Status;
  const std::string base = pull.base.empty() ? get(url_of("")).json()["default_branch"].string() : pull.base;
  HttpRequest request = request_to(url_of("/pulls"));
  request.method = "POST";
  request.headers["Content-Type"] = "application/json";
  request.body = json_object("title", one_line(pull.title, kMaxPullTitleBytes), "head", pull.head, "base",
                             base, "body", clip_middle(pull.body, kMaxPullBodyBytes), "draft", true)
                     .text();
  request.fresh_connection = true;
  const HttpResponse response = loop_.fetch(std::move(request));
  if (response.ok()) return {opened, pull_from(response.json())};
  return {response.had_no_effect() ? not_opened : unknown, {}, explain(response)};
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

HttpResponse GitHub::get(const std::string& url) const {
  HttpResponse response = loop_.fetch(request_to(url));
  if (!response.ok())
    throw Error(response.status == 404 ? ErrorKind::not_found : ErrorKind::internal, explain(response));
  return response;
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
