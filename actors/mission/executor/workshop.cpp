#include "actors/mission/executor/workshop.hpp"

#include <algorithm>

#include "config/toml.hpp"
#include "workspace/validation/protection.hpp"

namespace helix::actors {
namespace {

/// The server's variables, which alone can hold secrets, with the caller's toolchains in place of its own.
workspace::Env with_toolchains(workspace::Env server, const workspace::Env& caller) {
  if (caller.empty()) return server;
  for (const auto& [name, value] : workspace::toolchain_env(server)) server.erase(name);
  server.merge(workspace::toolchain_env(caller));
  return server;
}

workspace::RepoSettings repo_settings(const Workshop::Repository& repository, const Site& site) {
  const std::string path = fs::path(repository.checkout.subfolder()) / workspace::kRepoSettingsFile;
  auto settings = config::parse_toml<workspace::RepoSettings>(
      repository.mirror.read(site.origin, path).value_or(""), path);
  if (!site.inputs.test.empty()) settings.test = site.inputs.test;
  for (const std::string& given : workspace::validation::expand_braces(site.inputs.protect)) {
    settings.protect.push_back(workspace::validation::pattern_in_repository(
        given, repository.checkout.root(), repository.checkout.subfolder(),
        {repository.mirror, site.origin}));
  }
  return settings;
}

}  // namespace

Workshop::Workshop(fs::path data_dir, workspace::Env server_env)
    : data_dir_(std::move(data_dir)), server_env_(std::move(server_env)) {}

const Workshop::Repository& Workshop::repository(const Site& site) {
  const std::scoped_lock lock(mutex_);
  if (!repository_) {
    env_ = with_toolchains(server_env_, site.inputs.env);
    const workspace::Checkout checkout(site.inputs.repo, env_);
    repository_ = {checkout, workspace::Mirror(data_dir_, checkout.root())};
  }
  return *repository_;
}

workspace::SandboxFactory& Workshop::sandboxes(const Site& site, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (!sandboxes_) {
    const workspace::Checkout& checkout = repository(site).checkout;
    sandboxes_.emplace(checkout,
                       workspace::SandboxOptions{data_dir_, env_, site.grants, site.inputs.no_sandbox}, stop);
  }
  return *sandboxes_;
}

workspace::Baseline Workshop::origin_baseline(const Site& site, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (!validator_) {
    const Repository& repo = repository(site);
    validator_.emplace(repo.mirror, sandboxes(site, stop), repo.checkout.subfolder(),
                       repo_settings(repo, site));
  }
  if (!origin_baseline_) origin_baseline_ = validator_->baseline(site.origin, stop);
  return *origin_baseline_;
}

workspace::Validator& Workshop::validator(const Site& site, const std::stop_token& stop) {
  origin_baseline(site, stop);
  return *validator_;
}

}  // namespace helix::actors
