#include "actors/mission/forge/forge.hpp"
#include "actors/tools/mcp/mcp_source.hpp"
#include "config/settings.hpp"

namespace helix::actors {
namespace {

class DirectForge final : public Forge {
 public:
  DirectForge(clients::HttpLoop& loop, clients::GitHubRepo repo) : github_(loop, std::move(repo)) {}

  clients::Issue read_issue(std::int64_t number) override { return github_.read_issue(number); }
  std::optional<clients::PullRequest> find_pull_request(const std::string& head) override {
    return github_.find_pull_request(head);
  }
  DraftOutcome open_draft(const clients::NewPullRequest& pull, const Json& /*resume*/) override {
    return {github_.open_draft(pull)};
  }

 private:
  clients::GitHub github_;
};

}  // namespace

std::shared_ptr<Forge> forge_of(const Mission& mission, bool to_publish) {
  const config::Settings& settings = *mission.services().settings;
  const std::string& remote = mission.state().survey->remote_url;
  if (remote.empty())
    fail(ErrorKind::invalid_params, "the repository has no remote, so no issues or pull requests");
  clients::GitHubRepo repo = clients::github_repo_of(remote, settings.environment());
  if (civic_gateway(settings)) return make_civic_forge(mission, std::move(repo));
  if (to_publish && repo.token.empty())
    fail(ErrorKind::invalid_params, "publishing needs GITHUB_TOKEN, or Civic");
  for (const char* variable : {"GITHUB_TOKEN", "GH_TOKEN"}) settings.credential(variable);
  return std::make_shared<DirectForge>(*mission.services().loop, std::move(repo));
}

}  // namespace helix::actors
