#include "workspace/sandbox/bubblewrap.hpp"

#include <poll.h>

#include <algorithm>
#include <mutex>

#include "protocol/base/text.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/sandbox/limits/guard.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::workspace {
namespace {

constexpr int kMaxTeardownMillis = 5000;

/// Has an earlier command put a link, or a file, where a mount's path should run through folders?
/// Bubblewrap makes mount points before it has left the host's root, so it must not meet a link.
bool is_obstructed(const Mount& mount, const std::vector<Mount>& earlier) {
  const auto around = std::find_if(earlier.rbegin(), earlier.rend(),
                                   [&](const Mount& each) { return is_within(mount.target, each.target); });
  if (around == earlier.rend() || around->access != Access::writable) return false;
  fs::path place = around->sources.back();
  std::error_code absent;
  for (const fs::path& name : mount.target.lexically_relative(around->target)) {
    place /= name;
    if (fs::is_symlink(place, absent)) return true;
  }
  const bool is_folder = fs::is_directory(mount.sources.empty() ? mount.target : mount.sources.back());
  return absent == std::errc::not_a_directory || (!absent && fs::is_directory(place) != is_folder);
}

void add_mount(std::vector<std::string>& argv, const Mount& mount) {
  const auto add = [&argv](std::initializer_list<std::string> words) { argv.insert(argv.end(), words); };
  switch (mount.access) {
    case Access::hidden:
      return add({"--tmpfs", mount.target});
    case Access::read_only:
      // Where /bin is a link to /usr/bin, programs find their libraries only if it stays one.
      if (mount.target.parent_path() == "/" && fs::is_symlink(mount.target)) {
        return add({"--symlink", fs::read_symlink(mount.target), mount.target});
      }
      return add({"--ro-bind-try", mount.sources.back(), mount.target});
    case Access::writable:
      return add({"--bind", mount.sources.back(), mount.target});
    case Access::discarded:
    case Access::layered:
      for (const fs::path& source : mount.sources) add({"--overlay-src", source});
      if (mount.access == Access::discarded) return add({"--tmp-overlay", mount.target});
      const std::string work = mount.upper.string() + ".work";
      fs::create_directories(mount.upper);
      fs::create_directories(work);
      return add({"--overlay", mount.upper, work, mount.target});
  }
}

/// The view's mounts that can be made, in the order in which they are.
std::vector<Mount> placed_mounts(const View& view) {
  std::vector<Mount> mounts = view.mounts;
  std::ranges::stable_sort(mounts, {}, &Mount::target);
  std::vector<Mount> placed;
  for (const Mount& mount : mounts) {
    if (!is_obstructed(mount, placed)) placed.push_back(mount);
  }
  return placed;
}

std::vector<std::string> confinement(const View& view, const std::vector<Mount>& mounts,
                                     const Program& program) {
  // There is no --new-session: the child already has no terminal, and one process group is simpler to kill.
  std::vector<std::string> argv{"bwrap",      "--unshare-all", "--die-with-parent",
                                "--cap-drop", "ALL",           "--info-fd",
                                "3",          "--block-fd",    "4",
                                "--proc",     "/proc",         "--dev",
                                "/dev"};
  if (view.network) argv.emplace_back("--share-net");
  for (const Mount& mount : mounts) add_mount(argv, mount);
  argv.insert(argv.end(), {"--remount-ro", "/", "--chdir", program.cwd, "--setenv", "PATH",
                           env_value(program.env, "PATH"), "--"});
  argv.insert(argv.end(), program.argv.begin(), program.argv.end());
  return argv;
}

/// The sandbox's first process, as bubblewrap reports it; 0 if it failed before making one.
pid_t read_first_process(const Descriptor& info) {
  std::string report;
  for (std::string bytes; !(bytes = read_some(info.get(), {})).empty();) report += bytes;
  return report.empty() ? 0 : static_cast<pid_t>(JsonDoc::parse(report)["child-pid"].integer());
}

/// Why a trivial command fails with the system and these mounts; empty if it works.
std::string probe(std::vector<Mount> mounts) {
  for (const char* folder : {"/usr", "/bin", "/lib", "/lib64", "/nix/store"}) {
    mounts.push_back({Access::read_only, folder, {folder}});
  }
  const Program program{{"/bin/sh", "-c", ":"}, {}, "/"};
  const auto result = try_result(
      [&] { return run_confined({.mounts = mounts}, program, {std::chrono::seconds(30)}, nullptr, {}); });
  if (!result.ok()) return result.error().what();
  return result.value().ok() ? "" : "it said: " + one_line(result.value().output);
}

}  // namespace

void require_sandbox() {
  const std::string fault = probe({});
  if (fault.empty()) return;
  fail(ErrorKind::capability_not_supported,
       "the sandbox does not work here ({}). Install the bubblewrap package; on Ubuntu 24.04, load an "
       "AppArmor "
       "profile that grants `userns` to /usr/bin/bwrap; in Docker, add --security-opt seccomp=unconfined, "
       "apparmor=unconfined and systempaths=unconfined. Or pass --no-sandbox to run commands unconfined",
       fault);
}

bool has_overlays(const fs::path& data_dir) {
  static std::mutex mutex;
  static std::map<fs::path, bool> known;
  const std::lock_guard guard(mutex);
  if (const auto found = known.find(data_dir); found != known.end()) return found->second;
  const Scratch scratch(data_dir);
  fs::create_directory(scratch.path() / "lower");
  return known[data_dir] =
             probe({{Access::layered, "/tmp", {scratch.path() / "lower"}, scratch.path() / "upper"}}).empty();
}

ProcessResult run_confined(const View& view, const Program& program, const ProcessLimits& limits,
                           Guard* guard, const std::stop_token& stop) {
  const std::vector<Mount> mounts = placed_mounts(view);
  // Variables go in bubblewrap's own environment, since anyone can read its arguments.
  Program outer{confinement(view, mounts, program), program.env};
  outer.env["PATH"] = env_value(current_env(), "PATH");
  Pipe info;
  Pipe gate;
  Descriptor first_process;
  std::vector<std::jthread> relays;
  const auto release = [&] {
    info.write = Descriptor();
    if (const pid_t pid = read_first_process(info.read); pid != 0) {
      first_process = watch_process(pid);
      if (guard != nullptr) guard->confine(pid, mounts);
      for (const Service& service : view.services) {
        if (!view.network) relays.push_back(relay_service(pid, service));
      }
    }
    gate.write = Descriptor();
  };
  RunOptions options{
      .limits = limits, .descriptors = {info.write.get(), gate.read.get()}, .on_start = release};
  if (guard != nullptr) options.overrun = std::bind_front(&Guard::overrun, guard);
  ProcessResult result = run_process(outer, options, stop);
  // The first process of a PID namespace is the last to go.
  pollfd ended{first_process.get(), POLLIN, 0};
  if (ended.fd >= 0) ::poll(&ended, 1, kMaxTeardownMillis);
  return result;
}

}  // namespace helix::workspace
