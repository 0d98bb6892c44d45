#include "workspace/sandbox/limits/cgroup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "protocol/base/error.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "workspace/sandbox/limits/usage.hpp"

namespace helix::workspace {
namespace {

constexpr std::string_view kServerGroup = "helix-server";
constexpr const char* kSandboxGroupPrefix = "box";

/// The kernel makes a group's files, and gives its verdict on a value as the result of the write.
bool set_control(const fs::path& file, std::string_view value) {
  const Descriptor control(::open(file.c_str(), O_WRONLY | O_CLOEXEC));
  return ::write(control.get(), value.data(), value.size()) == std::ssize(value);
}

/// systemd marks what it delegates, or before version 251 only gives it to the service's user.
bool is_delegated(const fs::path& group) {
  struct stat status {};
  if (::stat(group.c_str(), &status) != 0 || status.st_uid != ::geteuid()) return false;
  return status.st_uid != 0 || ::getxattr(group.c_str(), "user.delegate", nullptr, 0) > 0 ||
         ::getxattr(group.c_str(), "trusted.delegate", nullptr, 0) > 0;
}

void remove_group(const fs::path& group) {
  set_control(group / "cgroup.kill", "1");
  // It fails while a killed process is still leaving. The next start removes such a group.
  ::rmdir(group.c_str());
}

std::optional<fs::path>& delegated_folder() {
  static std::optional<fs::path> folder;
  return folder;
}

}  // namespace

std::optional<fs::path> own_cgroup() {
  constexpr std::string_view kUnified = "0::/";
  const std::string groups = read_kernel_file("/proc/self/cgroup");
  for (const std::string_view line : split(groups, '\n')) {
    // A group outside this process's cgroup namespace is shown with `..`.
    if (!line.starts_with(kUnified) || line.find("/..") != std::string_view::npos) continue;
    const fs::path group = fs::path("/sys/fs/cgroup") / line.substr(kUnified.size());
    if (::access((group / "cgroup.controllers").c_str(), R_OK) == 0) return group;
  }
  return std::nullopt;
}

std::optional<fs::path> take_over_cgroup(const fs::path& own) {
  // A server that has started itself again is already where it moved to.
  const fs::path top = own.filename() == kServerGroup ? own.parent_path() : own;
  const std::string pid = std::to_string(::getpid());
  const std::string offered = read_kernel_file(top / "cgroup.controllers");
  const auto controllers = split(trim(offered), ' ');
  if (!is_delegated(top) || trim(read_kernel_file(own / "cgroup.procs")) != pid ||
      std::ranges::count(controllers, "memory") == 0 || std::ranges::count(controllers, "pids") == 0)
    return std::nullopt;

  const fs::path server = top / kServerGroup;
  ::mkdir(server.c_str(), 0755);
  if (!set_control(server / "cgroup.procs", pid) ||
      !set_control(top / "cgroup.subtree_control", "+memory +pids")) {
    set_control(own / "cgroup.procs", pid);
    ::rmdir(server.c_str());
    return std::nullopt;
  }
  // With it, a command with many threads gets no more of the processors than the server does.
  set_control(top / "cgroup.subtree_control", "+cpu");
  std::error_code unreadable;
  for (const fs::path& group : fs::directory_iterator(top, unreadable)) {
    if (group.filename().string().starts_with(fmt::format("{}_", kSandboxGroupPrefix))) remove_group(group);
  }
  return top;
}

void use_delegated_cgroup() {
  if (const auto own = own_cgroup()) delegated_folder() = take_over_cgroup(*own);
}

const std::optional<fs::path>& delegated_cgroup() { return delegated_folder(); }

Cgroup::Cgroup(const fs::path& parent, std::uint64_t memory_bytes, int tasks)
    : path_(parent / new_id(kSandboxGroupPrefix)) {
  if (::mkdir(path_.c_str(), 0755) != 0 || !set_control(path_ / "memory.max", std::to_string(memory_bytes)) ||
      !set_control(path_ / "pids.max", std::to_string(tasks))) {
    const int cause = errno;
    ::rmdir(path_.c_str());
    fail(ErrorKind::internal, "cannot make {}: {}", path_.string(), std::generic_category().message(cause));
  }
  // Otherwise it would go on in swap, or go on without its largest process.
  set_control(path_ / "memory.swap.max", "0");
  set_control(path_ / "memory.oom.group", "1");
}

Cgroup::~Cgroup() { remove_group(path_); }

void Cgroup::add(pid_t pid) const {
  if (!set_control(path_ / "cgroup.procs", std::to_string(pid)))
    fail(ErrorKind::internal, "cannot join {}: {}", path_.string(), std::generic_category().message(errno));
}

bool Cgroup::ran_out_of_memory() const {
  return number_after(read_kernel_file(path_ / "memory.events"), "oom ") > 0;
}

bool Cgroup::was_killed() const {
  return number_after(read_kernel_file(path_ / "memory.events"), "oom_kill ") > 0;
}

bool Cgroup::ran_out_of_tasks() const {
  return number_after(read_kernel_file(path_ / "pids.events"), "max ") > 0;
}

}  // namespace helix::workspace
