#pragma once

#include "actors/tools/toolbox.hpp"
#include "actors/tree/run_log.hpp"
#include "clients/forge/github.hpp"
#include "config/settings.hpp"

namespace helix::actors {

/// Finds the forge of a mission's repository: GitHub, reached through Civic if that is configured.
class Forges {
 public:
  Forges(const config::Settings& settings, const Toolbox& toolbox, clients::HttpLoop& loop)
      : settings_(settings), toolbox_(toolbox), loop_(loop) {}

  /// Throws `invalid_params` if the remote is not GitHub's, or with `to_publish`, if there is no token.
  std::shared_ptr<clients::Forge> of(const std::string& remote, const RunLog& mission, bool to_publish) const;

 private:
  const config::Settings& settings_;
  const Toolbox& toolbox_;
  clients::HttpLoop& loop_;
};

}  // namespace helix::actors
