#pragma once

#include "actors/mission/mission.hpp"
#include "clients/github/github.hpp"

namespace helix::actors {

struct DraftOutcome : clients::PullOutcome {
  /// Set when a person must first authorise the call, as `problem` says. It is then made again with this.
  Json resume;
};

/// Where a repository's issues and pull requests are: GitHub, reached directly or through Civic. Every method
/// blocks, and behaves as `clients::GitHub`'s does.
class Forge {
 public:
  virtual ~Forge() = default;

  virtual clients::Issue read_issue(std::int64_t number) = 0;
  virtual std::optional<clients::PullRequest> find_pull_request(const std::string& head) = 0;
  virtual DraftOutcome open_draft(const clients::NewPullRequest& pull, const Json& resume) = 0;
};

/// Civic's if Civic is configured. Throws `invalid_params` if the remote is not GitHub's, or with
/// `to_publish`, if there is no token. It does not block.
std::shared_ptr<Forge> forge_of(const Mission& mission, bool to_publish);

std::shared_ptr<Forge> make_civic_forge(const Mission& mission, clients::GitHubRepo repo);

/// Runs `work` off the actor's thread, as a task of the mission.
template <class T>
void with_forge(Mission& mission, std::function<T(Forge&)> work, Done<T> then) {
  const auto task = [&mission, work = std::move(work)](const Done<T>& done) {
    mission.services().crew->offload(
        [forge = forge_of(mission, false), work, done] { done(try_result([&] { return work(*forge); })); });
    return Cancel();
  };
  mission.run().start<T>(task, std::move(then));
}

}  // namespace helix::actors
