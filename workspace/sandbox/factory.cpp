#include <algorithm>
#include <array>

#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/sandbox/bubblewrap.hpp"
#include "workspace/sandbox/state.hpp"
#include "workspace/sandbox/supplies.hpp"

namespace helix::workspace {
namespace {

constexpr std::string_view kGitConfig = R"([core]
repositoryformatversion = 0
bare = false
[user]
name = Helix
email = helix@localhost
[diff]
ignoreSubmodules = all
[gc]
auto = 0
)";

/// Below a toolchain or a dependency folder, what changes when something is installed in it.
constexpr std::array kInstallMarks{".",
                                   "bin",
                                   "lib/python*/*-packages",
                                   "local/lib/python*/*-packages",
                                   "versions/*/lib/python*/site-packages",
                                   "toolchains/*/bin"};

/// A repository of the sandbox's own, which borrows the mirror's objects. Nothing outside ever reads it.
void write_git_folder(const fs::path& folder, const Worktree& worktree, const fs::path& objects) {
  const fs::path& mirror = worktree.mirror().path();
  write_file(folder / "HEAD", worktree.head() + '\n');
  write_file(folder / "config", kGitConfig);
  write_file(folder / "objects/info/alternates", objects.string() + '\n');
  write_file(folder / "info/exclude", read_file(mirror / layout::kExclude));
  fs::create_directory(folder / "refs");
  fs::copy_file(worktree.index_path(), folder / "index");
  fs::copy_file(mirror / layout::kTags, folder / "packed-refs");
  if (fs::exists(mirror / layout::kShallow))
    fs::copy_file(mirror / layout::kShallow, folder / layout::kShallow);
}

/// Can something be supplied at `path`? Not if the commit has files there, or no real folder above it.
bool is_vacant(const Folder& files, const std::string& path) {
  fs::path place = files.path();
  for (const fs::path& name : fs::path(path)) {
    if (!fs::is_directory(fs::symlink_status(place))) return false;
    place /= name;
  }
  const fs::file_status status = fs::symlink_status(place);
  return !fs::exists(status) || (fs::is_directory(status) && fs::is_empty(place));
}

bool holds_files(const fs::path& folder) {
  bool found = false;
  Folder(folder).walk(".", [&found](const std::string& /*path*/, const struct stat& status) {
    found = found || (!S_ISDIR(status.st_mode) && status.st_size > 0);
    return !found;
  });
  return found;
}

}  // namespace

struct SandboxFactory::State {
  State(std::optional<Checkout> at_hand, fs::path top, std::string project, SandboxOptions given,
        const std::stop_token& stop)
      : checkout(std::move(at_hand)),
        root(std::move(top)),
        subfolder(std::move(project)),
        options(std::move(given)) {
    if (!options.unsandboxed) require_sandbox();
    if (checkout) supplies = installed_in(*checkout, stop);
    supplies.merge(granted(options.grants));
    std::vector<fs::path> programs;
    for (const auto& [path, sources] : supplies) {
      if (is_virtual_environment(sources.front())) programs.push_back(sources.front() / "bin");
    }
    machine = machine_view(options.env, root, programs);
    apply_grants(machine, options.grants, options.env);
  }

  Supplies granted(const Grants& grants) const {
    if (grants.files.empty()) return {};
    if (!checkout)
      fail(ErrorKind::invalid_params, "granted files are only on the machine that has the checkout");
    return granted_in(*checkout, grants.files);
  }

  /// `access` is how dependency folders are shown.
  std::unique_ptr<Sandbox::State> open(Worktree& worktree, View view, Supplies all, Access access) const {
    const Folder& files = worktree.files();
    std::erase_if(all, [&](const auto& supply) { return !is_vacant(files, supply.first); });
    const std::set<std::string> copied =
        options.unsandboxed ? std::set<std::string>() : too_many_to_mount(all);
    for (const auto& [path, sources] : all) {
      worktree.leave_out(path);
      if (!fs::is_directory(fs::symlink_status(sources.back()))) {
        files.remove(path);
        fs::copy(sources.back(), files.path() / path, fs::copy_options::copy_symlinks);
      } else if (copied.contains(path)) {
        copy_supply(sources.back(), files.path() / path);
      } else if (options.unsandboxed) {
        files.remove(path);
        files.link(path, sources.back());
      } else {
        view.mounts.push_back({access, root / path, sources});
        if (fs::is_directory(sources.front() / ".git"))
          view.mounts.push_back({Access::hidden, root / path / ".git"});
      }
    }
    auto box = std::make_unique<Sandbox::State>(options, std::move(view), files.path(), root);
    activate_environment(*box);

    const fs::path git = box->make_folder("git");
    write_git_folder(
        git, worktree,
        box->show(Access::read_only, worktree.mirror().path() / "objects", "/run/helix/objects"));
    files.remove(".git");
    options.unsandboxed ? files.link(".git", git) : files.make_folder(".git");
    box->show(Access::writable, git, root / ".git");
    return box;
  }

  /// Puts the repository's own Python environment first on the PATH, unless the caller has chosen one.
  void activate_environment(Sandbox::State& box) const {
    Env& env = box.view.env;
    for (const fs::path& folder : {fs::path(subfolder), fs::path()}) {
      for (const char* name : {".venv", "venv", "env"}) {
        const auto found = supplies.find(folder / name);
        if (found == supplies.end() || !std::ranges::any_of(found->second, is_virtual_environment)) continue;
        if (!env.emplace("VIRTUAL_ENV", box.root / found->first).second) return;
        env["PATH"] = fmt::format("{}/bin:{}", env["VIRTUAL_ENV"], env["PATH"]);
      }
    }
  }

  /// Moves what `setup` wrote, to the worktree, the overlays and the home folder, to where later sandboxes
  /// find it.
  void adopt(const Worktree& worktree, const Sandbox::State& box) {
    if (!installed) installed.emplace(options.data_dir);
    const auto moved = [this](const fs::path& from) {
      fs::path to = installed->path() / std::to_string(++layers) / from.filename();
      fs::create_directory(to.parent_path());
      fs::rename(from, to);
      return to;
    };
    for (const std::string& path : worktree.untracked()) {
      // Where a supply is mounted the worktree has an empty folder. One that was copied may have changed.
      const bool is_copy = fs::is_directory(fs::symlink_status(worktree.path() / path)) &&
                           !fs::is_empty(worktree.path() / path);
      if (path == ".git" || (supplies.contains(path) && !is_copy) || is_build_output(worktree.path() / path))
        continue;
      supplies[path] = {moved(worktree.path() / path)};
    }
    for (const Mount& mount : box.view.mounts) {
      if (mount.access != Access::layered || !fs::exists(mount.upper)) continue;
      auto& sources = mount.is_cache
                          ? std::ranges::find(machine.mounts, mount.target, &Mount::target)->sources
                          : supplies.at(mount.target.lexically_relative(root));
      sources.push_back(moved(mount.upper));
    }
    const fs::path home = moved(box.scratch.path() / "home");
    for (const fs::directory_entry& entry : fs::directory_iterator(home)) {
      if (entry.is_symlink() || !entry.is_directory() || !holds_files(entry)) continue;
      const fs::path target = machine.env.at("HOME") / entry.path().filename();
      machine.mounts.insert(machine.mounts.begin(), {Access::discarded, target, {entry}});
    }
  }

  std::optional<Checkout> checkout;
  fs::path root;
  std::string subfolder;
  SandboxOptions options;
  Supplies supplies;
  View machine;
  std::optional<Scratch> installed;  ///< what `setup` made
  int layers = 0;
  std::string setup_key;
};

SandboxFactory::SandboxFactory(const Checkout& checkout, SandboxOptions options, const std::stop_token& stop)
    : state_(std::make_unique<State>(checkout, checkout.root(), checkout.subfolder(), std::move(options),
                                     stop)) {}

SandboxFactory::SandboxFactory(fs::path root, std::string subfolder, SandboxOptions options)
    : state_(std::make_unique<State>(std::nullopt, std::move(root), std::move(subfolder), std::move(options),
                                     std::stop_token())) {}

SandboxFactory::~SandboxFactory() = default;

ProcessResult SandboxFactory::setup(Worktree& worktree, const Command& command, const std::stop_token& stop) {
  const SandboxOptions& options = state_->options;
  // An installer must not write through to the user's own folders, and cannot work in read-only ones.
  if (options.unsandboxed || !has_overlays(fs::canonical(options.data_dir))) {
    std::erase_if(state_->supplies, [](const auto& supply) {
      return fs::is_directory(supply.second.back()) && !fs::exists(supply.second.back() / ".git");
    });
    std::erase_if(state_->machine.mounts, [](const Mount& mount) { return mount.is_cache; });
  }
  View view = state_->machine;
  set_network(view, options.unsandboxed || options.grants.network != Network::never, options.env);
  for (Mount& mount : view.mounts) {
    if (mount.is_cache) mount.access = Access::layered;
  }
  view.env.erase("PYTHONDONTWRITEBYTECODE");
  Sandbox sandbox(state_->open(worktree, std::move(view), state_->supplies, Access::layered));
  ProcessResult result = sandbox.run(command, stop);
  if (result.ok()) {
    state_->adopt(worktree, *sandbox.state_);
    state_->setup_key += command.script + worktree.mirror().tree_of(worktree.head());
  }
  worktree.reset(worktree.head(), stop);
  return result;
}

std::optional<SandboxFactory::Reinstalled> SandboxFactory::reinstall(Worktree& worktree,
                                                                     const Command& command,
                                                                     const std::stop_token& stop) const {
  const SandboxOptions& options = state_->options;
  if (options.grants.network == Network::never) return {};
  SandboxOptions bare = options;
  bare.grants = {.network = Network::setup};
  auto made = state_->checkout ? std::make_unique<SandboxFactory>(*state_->checkout, bare, stop)
                               : std::make_unique<SandboxFactory>(state_->root, state_->subfolder, bare);
  ProcessResult result = made->setup(worktree, command, stop);
  State& state = *made->state_;
  state.options = options;
  state.supplies.merge(state.granted(options.grants));
  apply_grants(state.machine, options.grants, options.env);
  return Reinstalled{std::move(result), std::move(made)};
}

Sandbox SandboxFactory::open(Worktree& worktree, SandboxMode mode, const Grants& extra) const {
  const SandboxOptions& options = state_->options;
  View view = state_->machine;
  apply_grants(view, extra, options.env);
  const bool granted = options.grants.network == Network::always || extra.network == Network::always;
  set_network(view, options.unsandboxed || granted, options.env);
  Supplies supplies = state_->supplies;
  supplies.merge(state_->granted(extra));
  const Access access = mode == SandboxMode::attempt ? Access::layered : Access::discarded;
  return Sandbox(state_->open(worktree, std::move(view), std::move(supplies), access));
}

std::vector<std::string> SandboxFactory::supplied() const {
  std::vector<std::string> paths;
  paths.reserve(state_->supplies.size());
  for (const auto& [path, sources] : state_->supplies) paths.push_back(path);
  return paths;
}

std::string SandboxFactory::fingerprint() const {
  std::string facts =
      json_object("env", state_->machine.env, "grants", state_->options.grants, "unsandboxed",
                  state_->options.unsandboxed, "setup", state_->setup_key, "limits", state_->options.limits)
          .text();
  const auto note = [&](const std::vector<fs::path>& sources) {
    if (sources.empty() || (state_->installed && is_within(sources.front(), state_->installed->path())))
      return;
    std::vector places{sources.front()};
    for (const char* mark : kInstallMarks)
      std::ranges::copy(paths_matching(sources.front(), mark), std::back_inserter(places));
    std::error_code absent;
    for (const fs::path& place : places) {
      facts += fmt::format("{} {}\n", place.string(),
                           fs::last_write_time(place, absent).time_since_epoch().count());
    }
  };
  for (const Mount& mount : state_->machine.mounts) {
    if (!is_within(mount.target, "/sys")) note(mount.sources);
  }
  for (const auto& [path, sources] : state_->supplies) note(sources);
  return to_hex(sha256(facts));
}

}  // namespace helix::workspace
