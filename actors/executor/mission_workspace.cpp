#include "actors/executor/mission_workspace.hpp"

#include <algorithm>

#include "actors/executor/repositories.hpp"
#include "config/toml.hpp"
#include "workspace/git/mending.hpp"
#include "workspace/git/packs.hpp"
#include "workspace/sandbox/ties.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::actors {
namespace {

/// The server's variables, which alone can hold secrets, with the caller's toolchains in place of its own.
/// The caller's folders mean nothing on another machine.
workspace::Env with_toolchains(workspace::Env server, const MissionContext& context) {
  if (context.inputs.env.empty()) return server;
  const auto chosen = context.away ? workspace::portable_env : workspace::toolchain_env;
  for (const auto& [name, value] : chosen(server)) server.erase(name);
  server.merge(chosen(context.inputs.env));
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

void MissionWorkspace::enter(const MissionContext& context) {
  const std::scoped_lock lock(opening_);
  if (!at_work_) at_work_.emplace(data_dir_, context.run_id);
}

Grants MissionWorkspace::grants_in_cluster(const MissionContext& context) const {
  if (!context.away) return mission_grants(listed_(context.root, context.inputs.repo), context.inputs.key);
  return {.network = context.ties && context.ties->setup_has_network ? Network::setup : Network::never};
}

void MissionWorkspace::learn_credentials(const MissionContext& context, const Grants& grants) {
  credentials_.learn(grants, server_env_, grants.files.empty() ? fs::path() : checkout(context).root());
}

workspace::CredentialTest MissionWorkspace::credential_test(const MissionContext& context,
                                                            const std::string& base) {
  learn_credentials(context, context.grants);
  return [this, committed = Credentials::Committed{mirror(context), base}](std::string_view bytes) {
    return credentials_.appear_in(bytes, committed);
  };
}

Json MissionWorkspace::masked(const MissionContext& context, Json reply) {
  if (context.base.empty()) return reply;
  learn_credentials(context, context.grants);
  return credentials_.mask(std::move(reply), {mirror(context), context.base});
}

bool MissionWorkspace::rebuild_mirror(const MissionContext& context, const std::stop_token& stop) {
  const bool was_damaged = mend(mirror(context), workspace::InspectionDepth::thorough);
  if (context.away) return was_damaged;
  bool is_refilled = restore_lost_objects(checkout(context), mirror(context), stop);
  // Uncommitted work is in no repository, but its files may still be as they were.
  if (context.origin != context.base && !context.base.empty() &&
      !gaps_in(mirror(context), {context.origin}).empty()) {
    import_start(checkout(context), mirror(context), std::nullopt, stop, confidential(context, context.base));
    is_refilled = is_refilled || gaps_in(mirror(context), {context.origin}).empty();
  }
  return was_damaged || is_refilled;
}

workspace::Confidential MissionWorkspace::confidential(const MissionContext& context,
                                                       const std::string& base) {
  workspace::Confidential kept_out{.holds_credential = credential_test(context, base)};
  const fs::path& root = checkout(context).root();
  const Grants grants = listed_ ? listed_(root, context.inputs.repo) : context.grants;
  learn_credentials(context, grants);
  for (const fs::path& file : granted_files(grants, root)) kept_out.paths.push_back(file.string());
  return kept_out;
}

const workspace::Checkout& MissionWorkspace::checkout(const MissionContext& context) {
  if (context.away) fail(ErrorKind::internal, "the checkout is on another node");
  const std::scoped_lock lock(opening_);
  if (!checkout_) checkout_.emplace(context.inputs.repo, with_toolchains(server_env_, context));
  return *checkout_;
}

const workspace::Mirror& MissionWorkspace::mirror(const MissionContext& context) {
  const std::scoped_lock lock(opening_);
  if (mirror_) return *mirror_;
  const std::string home = context.inputs.node ? *context.inputs.node + ':' : "";
  const std::string name = context.mirror.empty()
                               ? workspace::Mirror::name_for(home + checkout(context).root().string())
                               : context.mirror;
  const auto opened = workspace::Mirror::named(data_dir_, name)
                          .for_mission(context.run_id.starts_with("run_") ? context.run_id : "");
  if (mend(opened, workspace::InspectionDepth::quick) && !context.away)
    try_result([&] { restore_lost_objects(checkout(context), opened); });
  return mirror_.emplace(opened);
}

const std::string& MissionWorkspace::subfolder(const MissionContext& context) {
  return context.away ? context.subfolder : checkout(context).subfolder();
}

workspace::SandboxOptions MissionWorkspace::sandbox_options(const MissionContext& context) const {
  return {data_dir_, with_toolchains(server_env_, context), context.grants, context.inputs.no_sandbox,
          limits_};
}

workspace::RepoSettings MissionWorkspace::written_settings(const MissionContext& context) {
  const std::string path = fs::path(subfolder(context)) / workspace::kRepoSettingsFile;
  return config::parse_toml<workspace::RepoSettings>(mirror(context).read(context.origin, path).value_or(""),
                                                     path);
}

std::vector<std::string> MissionWorkspace::protected_by_user(const MissionContext& context) {
  if (context.away) return context.ties.value().protect;
  std::vector<std::string> patterns = workspace::validation::expand_braces(context.inputs.protect);
  for (std::string& given : patterns) {
    given = workspace::validation::pattern_in_repository(given, checkout(context).root(), subfolder(context),
                                                         {mirror(context), context.origin});
  }
  return patterns;
}

MissionTies MissionWorkspace::ties(const MissionContext& context, const std::stop_token& stop) {
  const bool has_setup = !written_settings(context).setup.empty();
  return {context.inputs.node.value(),
          workspace::tie_of(checkout(context), mirror(context), context.origin, sandbox_options(context),
                            has_setup, stop),
          context.grants.network == Network::setup, protected_by_user(context)};
}

workspace::SandboxFactory& MissionWorkspace::sandboxes(const MissionContext& context,
                                                       const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (sandboxes_) return *sandboxes_;
  return context.away ? sandboxes_.emplace(context.root, context.subfolder, sandbox_options(context))
                      : sandboxes_.emplace(checkout(context), sandbox_options(context), stop);
}

workspace::Baseline MissionWorkspace::origin_baseline(const MissionContext& context,
                                                      const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (!validator_) {
    workspace::RepoSettings settings = written_settings(context);
    if (!context.inputs.test.empty()) settings.test = context.inputs.test;
    std::ranges::move(protected_by_user(context), std::back_inserter(settings.protect));
    validator_.emplace(mirror(context), sandboxes(context, stop), subfolder(context), std::move(settings));
  }
  if (!origin_baseline_) origin_baseline_ = validator_->baseline(context.origin, stop);
  return *origin_baseline_;
}

workspace::Validator& MissionWorkspace::validator(const MissionContext& context,
                                                  const std::stop_token& stop) {
  origin_baseline(context, stop);
  return *validator_;
}

}  // namespace helix::actors
