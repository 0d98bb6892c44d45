#pragma once

#include "protocol/base/async.hpp"
#include "protocol/base/fields.hpp"

namespace helix::clients {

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
  /// Set when a person must first authorise the call, as `problem` says. It is then made again with this.
  Json resume;
};

/// Where a repository's issues and pull requests are. No method blocks, and the forge need not outlive a
/// call.
class Forge {
 public:
  virtual ~Forge() = default;

  /// It fails if the number is a pull request's.
  virtual void read_issue(std::int64_t number, Done<Issue> done) const = 0;

  /// The pull request from a branch, open or not. It fails if the forge cannot say.
  virtual void find_pull_request(const std::string& head, Done<std::optional<PullRequest>> done) const = 0;

  /// Opens a draft, unless the branch already has a pull request, which is then the outcome. So calling
  /// it again, after any failure or a crash, never makes a second. `done` is given no error.
  virtual void open_draft(const NewPullRequest& pull, const Json& resume, Done<PullOutcome> done) const = 0;
};

}  // namespace helix::clients
