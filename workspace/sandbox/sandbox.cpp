#include "workspace/sandbox/sandbox.hpp"

#include <algorithm>
#include <csignal>

#include "protocol/base/descriptors.hpp"
#include "protocol/base/fair_share.hpp"
#include "workspace/sandbox/bubblewrap.hpp"
#include "workspace/sandbox/limits/guard.hpp"
#include "workspace/sandbox/state.hpp"

namespace helix::workspace {
namespace {

void mask(std::string& text, const std::string& secret) {
  std::string masked;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find(secret, from)) != std::string::npos; from = at + secret.size()) {
    masked.append(text, from, at - from).append("[secret]");
  }
  text = masked.append(text, from);
}

View scratch_view(const SandboxOptions& options) {
  if (!options.unsandboxed) require_sandbox();
  View view = machine_view(options.env, {}, {});
  apply_grants(view, options.grants, options.env);
  set_network(view, options.unsandboxed || options.grants.network == Network::always, options.env);
  return view;
}

}  // namespace

Sandbox::State::State(const SandboxOptions& options, View shown, const fs::path& worktree,
                      const fs::path& place)
    : scratch(options.data_dir),
      unsandboxed(options.unsandboxed),
      view(std::move(shown)),
      files(worktree.empty() ? make_folder("files") : worktree),
      inputs(make_folder("inputs")),
      reports(make_folder("reports")),
      limits(options.limits),
      disk(worktree.empty() ? std::vector{scratch.path()} : std::vector{scratch.path(), worktree},
           limits.disk_mb) {
  const fs::path data_dir = fs::canonical(options.data_dir);
  const bool overlays = !unsandboxed && has_overlays(data_dir);
  std::erase_if(view.mounts, [&](const Mount& mount) { return is_within(mount.target, data_dir); });
  // A read-only cache of packages is still of use, but the tools that own these two stop if they cannot
  // write.
  std::erase_if(view.mounts, [&](const Mount& mount) {
    return !overlays && mount.is_cache &&
           (mount.target.filename() == "uv" || mount.target.filename() == "go-build");
  });
  const fs::path empty = scratch.path() / "empty";
  write_file(empty, "");
  std::vector<Mount> covers;
  for (Mount& mount : view.mounts) {
    if (mount.access == Access::hidden && !fs::is_directory(mount.target))
      mount = {Access::read_only, mount.target, {empty}};
    if (mount.access == Access::hidden) continue;
    if (!overlays) mount.access = Access::read_only;
    if (mount.access == Access::layered)
      mount.upper = scratch.path() / fmt::format("upper{}", &mount - view.mounts.data());
    std::error_code absent;
    const fs::path source = fs::canonical(mount.sources.front(), absent);
    if (is_within(data_dir, source))
      covers.push_back({Access::hidden, mount.target / data_dir.lexically_relative(source)});
  }
  // Whatever else is shown at these two paths covers them.
  view.mounts.insert(view.mounts.begin(), {{Access::writable, "/tmp", {make_folder("tmp")}},
                                           {Access::writable, view.env.at("HOME"), {make_folder("home")}}});
  view.mounts.insert(view.mounts.end(), covers.begin(), covers.end());
  view.env["TMPDIR"] = unsandboxed ? make_folder("tmp") : "/tmp";
  root = show(Access::writable, files.path(), place);
  inputs_path = show(Access::read_only, inputs.path(), "/run/helix/inputs");
  reports_path = show(Access::writable, reports.path(), "/run/helix/reports");
}

fs::path Sandbox::State::make_folder(std::string_view name) const {
  fs::create_directories(scratch.path() / name);
  return scratch.path() / name;
}

fs::path Sandbox::State::show(Access access, const fs::path& folder, const fs::path& target) {
  view.mounts.push_back({access, target, {folder}});
  return unsandboxed ? folder : target;
}

Sandbox::Sandbox(const SandboxOptions& options)
    : state_(std::make_unique<State>(options, scratch_view(options), fs::path(), "/run/helix/work")) {}
Sandbox::Sandbox(std::unique_ptr<State> state) : state_(std::move(state)) {}
Sandbox::Sandbox(Sandbox&&) noexcept = default;
Sandbox& Sandbox::operator=(Sandbox&&) noexcept = default;
Sandbox::~Sandbox() = default;

ProcessResult Sandbox::run(const Command& command, const std::stop_token& stop) {
  // It is never destroyed, since threads may still wait in it when the process ends.
  static auto* const slots = new FairSlots(descriptor_budget().commands);
  const bool has_worktree = !is_within(files().path(), state_->scratch.path());
  const auto slot = slots->take(has_worktree ? "missions" : "programs", stop);
  if (!slot) return {.ending = Ending::stopped, .exit_code = 128 + SIGKILL};
  // A script in a file may be of any length, and cannot match its own `pkill -f`.
  inputs().write("command", command.script);
  Program program{
      {"bash", inputs_path() / "command"}, command.env, expand_path("./" + command.folder, root())};
  program.env.insert(env().begin(), env().end());
  Guard guard(state_->limits, state_->disk, command.on_asleep);
  ProcessResult result =
      state_->unsandboxed
          ? run_process(program,
                        {.limits = command.limits, .overrun = std::bind_front(&Guard::overrun, &guard)}, stop)
          : run_confined(state_->view, program, command.limits, &guard, stop);
  if (result.ending == Ending::exited) result.overrun = guard.final_overrun().value_or("");
  if (!result.overrun.empty()) {
    result.ending = Ending::over_limit;
    // For callers that go by the status alone, even if the command ended before it could be killed.
    result.exit_code = 128 + SIGKILL;
    result.output += fmt::format("\nHelix stopped the command: {}.\n", result.overrun);
  }
  for (const std::string& secret : state_->view.secrets) mask(result.output, secret);
  return result;
}

bool Sandbox::is_covered(const std::string& path) const {
  return std::ranges::any_of(state_->view.mounts, [&](const Mount& mount) {
    return is_within(root() / path, mount.target) && !is_within(root(), mount.target);
  });
}

const Folder& Sandbox::files() const { return state_->files; }
const fs::path& Sandbox::root() const { return state_->root; }
const Folder& Sandbox::inputs() const { return state_->inputs; }
fs::path Sandbox::inputs_path() const { return state_->inputs_path; }
const Folder& Sandbox::reports() const { return state_->reports; }
fs::path Sandbox::reports_path() const { return state_->reports_path; }
const Env& Sandbox::env() const { return state_->view.env; }

}  // namespace helix::workspace
