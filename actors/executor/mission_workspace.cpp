#include "actors/executor/mission_workspace.hpp"

#include <algorithm>

#include "config/toml.hpp"
#include "workspace/git/mending.hpp"
#include "workspace/git/packs.hpp"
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

MissionWorkspace::MissionWorkspace(fs::path data_dir, workspace::Env server_env,
                                   const storage::Secrets& secrets, SandboxLimits limits, ListedGrants listed)
    : data_dir_(std::move(data_dir)),
      server_env_(std::move(server_env)),
      limits_(limits),
      listed_(std::move(listed)),
      credentials_(secrets) {}

MissionWorkspace::~MissionWorkspace() {
  validator_.reset();
  // Granted files are copied to worktrees, and commands may have written credentials to ignored ones.
  if (mirror_ && credentials_.are_any_granted())
    try_result([this] { workspace::Worktree::clean_idle(*mirror_); });
}

void MissionWorkspace::enter(const Site& site) {
  const std::scoped_lock lock(opening_);
  if (!at_work_) at_work_.emplace(data_dir_, site.run_id);
}

void MissionWorkspace::learn_credentials(const Site& site, const Grants& grants) {
  credentials_.learn(grants, server_env_, grants.files.empty() ? fs::path() : checkout(site).root());
}

workspace::CredentialTest MissionWorkspace::credential_test(const Site& site, const std::string& base) {
  learn_credentials(site, site.grants);
  return [this, committed = Credentials::Committed{mirror(site), base}](std::string_view bytes) {
    return credentials_.appear_in(bytes, committed);
  };
}

Json MissionWorkspace::masked(const Site& site, Json reply) {
  if (site.base.empty()) return reply;
  learn_credentials(site, site.grants);
  return credentials_.mask(std::move(reply), {mirror(site), site.base});
}

bool MissionWorkspace::rebuild_mirror(const Site& site, const std::stop_token& stop) {
  const bool was_damaged = mend(mirror(site), workspace::Inspection::thorough);
  if (site.away) return was_damaged;
  bool is_refilled = restore_lost_objects(checkout(site), mirror(site), stop);
  // Uncommitted work is in no repository, but its files may still be as they were.
  if (site.origin != site.base && !site.base.empty() && !gaps_in(mirror(site), {site.origin}).empty()) {
    import_start(checkout(site), mirror(site), std::nullopt, stop, confidential(site, site.base));
    is_refilled = is_refilled || gaps_in(mirror(site), {site.origin}).empty();
  }
  return was_damaged || is_refilled;
}

workspace::Confidential MissionWorkspace::confidential(const Site& site, const std::string& base) {
  workspace::Confidential kept_out{.holds_credential = credential_test(site, base)};
  const fs::path& root = checkout(site).root();
  const Grants grants = listed_ ? listed_(root, site.inputs.repo) : site.grants;
  learn_credentials(site, grants);
  for (const fs::path& file : granted_files(grants, root)) kept_out.paths.push_back(file.string());
  return kept_out;
}

const workspace::Checkout& MissionWorkspace::checkout(const Site& site) {
  if (site.away) fail(ErrorKind::internal, "the checkout is on another node");
  const std::scoped_lock lock(opening_);
  if (!checkout_) checkout_.emplace(site.inputs.repo, with_toolchains(server_env_, site));
  return *checkout_;
}

const workspace::Mirror& MissionWorkspace::mirror(const Site& site) {
  const std::scoped_lock lock(opening_);
  if (mirror_) return *mirror_;
  const std::string home = site.inputs.node ? *site.inputs.node + ':' : "";
  const std::string name =
      site.mirror.empty() ? workspace::Mirror::name_for(home + checkout(site).root().string()) : site.mirror;
  const auto opened = workspace::Mirror::named(data_dir_, name)
                          .for_mission(site.run_id.starts_with("run_") ? site.run_id : "");
  if (mend(opened, workspace::Inspection::quick) && !site.away)
    try_result([&] { restore_lost_objects(checkout(site), opened); });
  return mirror_.emplace(opened);
}

const std::string& MissionWorkspace::subfolder(const Site& site) {
  return site.away ? site.subfolder : checkout(site).subfolder();
}

workspace::SandboxOptions MissionWorkspace::sandbox_options(const Site& site) const {
  return {data_dir_, with_toolchains(server_env_, site), site.grants, site.inputs.no_sandbox, limits_};
}

workspace::RepoSettings MissionWorkspace::written_settings(const Site& site) {
  const std::string path = fs::path(subfolder(site)) / workspace::kRepoSettingsFile;
  return config::parse_toml<workspace::RepoSettings>(mirror(site).read(site.origin, path).value_or(""), path);
}

std::vector<std::string> MissionWorkspace::protected_by_user(const Site& site) {
  if (site.away) return site.housed.value().protect;
  std::vector<std::string> patterns = workspace::validation::expand_braces(site.inputs.protect);
  for (std::string& given : patterns) {
    given = workspace::validation::pattern_in_repository(given, checkout(site).root(), subfolder(site),
                                                         {mirror(site), site.origin});
  }
  return patterns;
}

MissionHoused MissionWorkspace::housing(const Site& site, const std::stop_token& stop) {
  const bool has_setup = !written_settings(site).setup.empty();
  return {
      site.inputs.node.value(),
      workspace::tie_of(checkout(site), mirror(site), site.origin, sandbox_options(site), has_setup, stop),
      site.grants.network == Network::setup, protected_by_user(site)};
}

workspace::SandboxFactory& MissionWorkspace::sandboxes(const Site& site, const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (sandboxes_) return *sandboxes_;
  return site.away ? sandboxes_.emplace(site.root, site.subfolder, sandbox_options(site))
                   : sandboxes_.emplace(checkout(site), sandbox_options(site), stop);
}

workspace::Baseline MissionWorkspace::origin_baseline(const Site& site, const std::stop_token& stop) {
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

workspace::Validator& MissionWorkspace::validator(const Site& site, const std::stop_token& stop) {
  origin_baseline(site, stop);
  return *validator_;
}

}  // namespace helix::actors
