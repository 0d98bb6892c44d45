#include "actors/executor/repositories.hpp"

#include "workspace/sandbox/ties.hpp"

namespace helix::actors {

std::string admit_checkout(const config::Settings& settings, const MissionInputs& inputs, bool is_owner) {
  if (!is_owner && !listed_grants(*settings.config(), inputs.repo, inputs.repo))
    fail(ErrorKind::authz_denied, "{}", kUnlistedRepository);
  const workspace::Checkout checkout(inputs.repo, settings.environment());
  if (inputs.base) checkout.resolve(*inputs.base);
  return checkout.root();
}

std::optional<Grants> listed_grants(const config::Config& config, const fs::path& root,
                                    const fs::path& folder) {
  for (const fs::path& wanted : {folder, root}) {
    for (const auto& [path, grants] : config.repos) {
      std::error_code absent;
      if (fs::equivalent(expand_path(path, config.folder), wanted, absent)) return grants;
    }
  }
  return std::nullopt;
}

bool is_closed_to(const Grants& grants, const TopKey& key) {
  return !workspace::tie_of(grants).empty() && !is_open_to(grants.keys, key);
}

Grants mission_grants(Grants listed, const TopKey& key) {
  if (!is_closed_to(listed, key)) return listed;
  // The repository's own `setup` command is not the caller's to choose.
  return {.network = std::min(listed.network, Network::setup)};
}

std::string mirror_of(const MissionSurveyed& survey) {
  return survey.mirror.empty() ? workspace::Mirror::name_for(survey.root) : survey.mirror;
}

}  // namespace helix::actors
