#include "actors/mission/executor/workshop.hpp"

#include <algorithm>

#include "config/toml.hpp"
#include "workspace/sandbox/ties.hpp"
#include "workspace/validation/protection.hpp"

namespace helix::actors {
namespace {

/// The server's variables, which alone can hold secrets, with the caller's toolchains in place of its own.
/// The caller's folders mean nothing on another machine.
workspace::Env with_toolchains(workspace::Env server, const Site& site) {
  if (site.inputs.env.empty()) return server;
  const auto chosen = site.away ? workspace::portable_env : workspace::toolchain_env;
  for (const auto& [name, value] : chosen(server)) server.erase(name);
  server.merge(chosen(site.inputs.env));
  return server;
}

}  // namespace

Workshop::Workshop(fs::path data_dir, workspace::Env server_env, SandboxLimits limits)
    : data_dir_(std::move(data_dir)), server_env_(std::move(server_env)), limits_(limits) {}

const workspace::Checkout& Workshop::checkout(const Site& site) {
  if (site.away) fail(Code::internal, "the checkout is on another node");
  const std::scoped_lock lock(opening_);
  if (!checkout_) checkout_.emplace(site.inputs.repo, with_toolchains(server_env_, site));
  return *checkout_;
}

const workspace::Mirror& Workshop::mirror(const Site& site) {
  const std::scoped_lock lock(opening_);
  if (mirror_) return *mirror_;
  if (!site.mirror.empty()) return mirror_.emplace(workspace::Mirror::named(data_dir_, site.mirror));
  const std::string home = site.inputs.node ? *site.inputs.node + ':' : "";
  return mirror_.emplace(data_dir_, home + checkout(site).root().string());
}

const std::string& Workshop::subfolder(const Site& site) {
  return site.away ? site.subfolder : checkout(site).subfolder();
}

workspace::SandboxOptions Workshop::sandbox_options(const Site& site) const {
  return {data_dir_, with_toolchains(server_env_, site), site.grants, site.inputs.no_sandbox, limits_};
}

workspace::RepoSettings Workshop::written_settings(const Site& site) {
  const std::string path = fs::path(subfolder(site)) / workspace::kRepoSettingsFile;
  return config::parse_toml<workspace::RepoSettings>(mirror(site).read(site.origin, path).value_or(""), path);
}

std::vector<std::string> Workshop::protected_by_user(const Site& site) {
  if (site.away) return site.housed.value().protect;
  std::vector<std::string> patterns = workspace::validation::expand_braces(site.inputs.protect);
  for (std::string& given : patterns) {
    given = workspace::validation::pattern_in_repository(given, checkout(site).root(), subfolder(site),
                                                         {mirror(site), site.origin});
  }
  return patterns;
}

MissionHoused Workshop::housing(const Site& site, const std::stop_token& stop) {
  const bool has_setup = !written_settings(site).setup.empty();
  return {
      site.inputs.node.value(),
      workspace::tie_of(checkout(site), mirror(site), site.origin, sandbox_options(site), has_setup, stop),
      site.grants.network == Network::setup, protected_by_user(site)};
}

workspace::SandboxFactory& Workshop::sandboxes(const Site& site, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (sandboxes_) return *sandboxes_;
  return site.away ? sandboxes_.emplace(site.root, site.subfolder, sandbox_options(site))
                   : sandboxes_.emplace(checkout(site), sandbox_options(site), stop);
}

workspace::Baseline Workshop::origin_baseline(const Site& site, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (!validator_) {
    workspace::RepoSettings settings = written_settings(site);
    if (!site.inputs.test.empty()) settings.test = site.inputs.test;
    std::ranges::move(protected_by_user(site), std::back_inserter(settings.protect));
    validator_.emplace(mirror(site), sandboxes(site, stop), subfolder(site), std::move(settings));
  }
  if (!origin_baseline_) origin_baseline_ = validator_->baseline(site.origin, stop);
  return *origin_baseline_;
}

workspace::Validator& Workshop::validator(const Site& site, const std::stop_token& stop) {
  origin_baseline(site, stop);
  return *validator_;
}

}  // namespace helix::actors
