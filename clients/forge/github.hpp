#pragma once

#include "clients/forge/forge.hpp"
#include "clients/http/loop.hpp"

namespace helix::clients {

struct GitHubRepo {
  std::string api_url;
  std::string owner;
  std::string name;
  std::string token;  ///< empty is enough to read a public repository
};

/// The repository behind a git remote, with the token in `GITHUB_TOKEN` or `GH_TOKEN`. Throws
/// `invalid_params` for a remote elsewhere than github.com, unless `GITHUB_API_URL` says where its API is.
GitHubRepo github_repo_of(std::string_view remote_url, const std::map<std::string, std::string>& environment);

/// One repository's REST API. Each request takes at most half a minute.
class GitHub final : public Forge {
 public:
  GitHub(HttpLoop& loop, GitHubRepo repo) : loop_(loop), repo_(std::move(repo)) {}

  void read_issue(std::int64_t number, Done<Issue> done) const override;
  void find_pull_request(const std::string& head, Done<std::optional<PullRequest>> done) const override;
  void open_draft(const NewPullRequest& pull, const Json& resume, Done<PullOutcome> done) const override;

 private:
  HttpRequest request_to(std::string url) const;
  std::string url_of(std::string_view path) const;
  void get(const std::string& url, Done<HttpResponse> done) const;
  std::string explain(const HttpResponse& response) const;
  void add_comments(Issue issue, const std::string& url, int pages_left, const Done<Issue>& done) const;
  void post_draft(const NewPullRequest& pull, const std::string& base, const Done<PullOutcome>& done) const;

  HttpLoop& loop_;
  GitHubRepo repo_;
};

}  // namespace helix::clients
