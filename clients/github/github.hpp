#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "clients/http/loop.hpp"
#include "protocol/base/fields.hpp"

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

struct IssueComment {
  std::string author;
  std::string body;
};

struct Issue {
  std::string title;
  std::string url;
  std::string author;
  std::string body;
  std::vector<IssueComment> comments;  ///< oldest first; at most the first 500
};

struct NewPullRequest {
  std::string title;  ///< this and the body are shortened to fit
  std::string body;
  std::string head;  ///< a branch that is already pushed to the repository
  std::string base;  ///< empty for the default branch
};

struct PullRequest {
  std::int64_t number = 0;
  std::string url;

  HELIX_FIELDS(number, url)
};

struct PullOutcome {
  enum class Status { opened, not_opened, unknown };
  Status status = Status::opened;
  PullRequest pull;     ///< when opened
  std::string problem;  ///< when not
};

/// One repository's REST API. Every method blocks, at most half a minute for each request, so it belongs on
/// a worker's thread.
class GitHub {
 public:
  GitHub(HttpLoop& loop, GitHubRepo repo) : loop_(loop), repo_(std::move(repo)) {}

  /// Throws if it cannot be read, or the number is a pull request's.
  Issue read_issue(std::int64_t number) const;

  /// The pull request from a branch, open or not. Throws if GitHub cannot say.
  std::optional<PullRequest> find_pull_request(const std::string& head) const;

  /// Opens a draft, unless the branch already has a pull request, which is then the outcome. So calling
  /// it again, after any failure or a crash, never makes a second. It does not throw.
  PullOutcome open_draft(const NewPullRequest& pull) const;

 private:
  HttpRequest request_to(std::string url) const;
  std::string url_of(std::string_view path) const;
  HttpResponse get(const std::string& url) const;
  std::string explain(const HttpResponse& response) const;
  PullOutcome post_draft(const NewPullRequest& pull) const;

  HttpLoop& loop_;
  GitHubRepo repo_;
};

}  // namespace helix::clients
