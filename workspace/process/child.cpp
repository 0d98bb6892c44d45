#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"
#include "workspace/process/process.hpp"

namespace helix::workspace {
namespace {

[[noreturn]] void refuse_start(std::string_view what, int error) {
  fail(ErrorKind::internal, "cannot start {}: {}", one_line(what), std::generic_category().message(error));
}

/// posix_spawnp would search this process's PATH, not the child's.
std::string find_program(const Program& program) {
  const std::string& name = program.argv.front();
  if (name.find('/') != std::string::npos) return name;
  const std::string search = env_value(program.env, "PATH") + ":/usr/local/bin:/usr/bin:/bin";
  if (const auto path = find_on_path(name, {{"PATH", search}})) return *path;
  fail(ErrorKind::not_found, "cannot start {}: it is not installed, or not on the PATH", one_line(name));
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) {
    if (text.find('\0') != std::string::npos)
      fail(ErrorKind::invalid_params, "a command cannot hold a NUL byte");
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

struct SpawnSettings {
  SpawnSettings() {
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawnattr_init(&attributes);
    // The server's blocked and ignored signals, SIGPIPE above all, must not pass to the child.
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes,
                               POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  ~SpawnSettings() {
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
  }

  void give(const std::vector<int>& descriptors) {
    const int count = static_cast<int>(descriptors.size());
    for (int target = 0; target < count; ++target) {
      if (descriptors[target] < 0) {
        ::posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
        continue;
      }
      // A source numbered below `count` could be overwritten before its turn.
      copies.emplace_back(::fcntl(descriptors[target], F_DUPFD_CLOEXEC, count));
      if (copies.back().get() < 0) refuse_start("a program", errno);
      ::posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target);
    }
    ::posix_spawn_file_actions_addclosefrom_np(&actions, count);
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
  std::vector<Descriptor> copies;
};

}  // namespace

Env current_env() {
  Env env;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos) env.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return env;
}

std::string env_value(const Env& env, const std::string& name) {
  const auto found = env.find(name);
  return found == env.end() ? "" : found->second;
}

std::string shell_quote(std::string_view text) {
  std::string word = "'";
  for (const char c : text) c == '\'' ? word += "'\\''" : word += c;
  return word + "'";
}

void check_stop(const std::stop_token& stop) {
  if (stop.stop_requested()) fail(ErrorKind::lifecycle_conflict, "stopped");
}

bool wait_until_ready(int descriptor, short events, const std::stop_token& stop) {
  const StopSignal stopped(stop);
  std::array<pollfd, 2> watched{{{descriptor, events, 0}, {stopped.get(), POLLIN, 0}}};
  TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1));
  return !stop.stop_requested();
}

std::optional<fs::path> find_on_path(std::string_view name, const Env& env) {
  const std::string search = env_value(env, "PATH");
  for (const std::string_view folder : split(search, ':')) {
    fs::path path = fs::path(folder) / name;
    if (path.is_absolute() && ::access(path.c_str(), X_OK) == 0 && !fs::is_directory(path)) return path;
  }
  return std::nullopt;
}

Descriptor watch_process(pid_t pid) {
  return Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
}

void offer_to_oom_killer(pid_t pid, int score) {
  // A container may give the server a high score of its own, which its children must not fall below.
  static const int kOwnScore = [] {
    int own = 0;
    std::ifstream("/proc/self/oom_score_adj") >> own;
    return own;
  }();
  if (score <= kOwnScore) return;
  const Descriptor file(::open(fmt::format("/proc/{}/oom_score_adj", pid).c_str(), O_WRONLY | O_CLOEXEC));
  const std::string text = std::to_string(score);
  // It fails only for a process that has already ended, or has become another user's.
  std::ignore = ::write(file.get(), text.data(), text.size());
}

Child::Child(const Program& program, const std::vector<int>& descriptors) {
  if (program.argv.empty()) fail(ErrorKind::invalid_params, "the command is empty");
  std::vector<std::string> variables;
  variables.reserve(program.env.size());
  for (const auto& [name, value] : program.env) variables.push_back(fmt::format("{}={}", name, value));

  SpawnSettings settings;
  settings.give(descriptors);
  if (!program.cwd.empty()) ::posix_spawn_file_actions_addchdir_np(&settings.actions, program.cwd.c_str());
  const int error =
      ::posix_spawn(&pid_, find_program(program).c_str(), &settings.actions, &settings.attributes,
                    c_strings(program.argv).data(), c_strings(variables).data());
  if (error != 0) refuse_start(program.argv.front(), error);
  offer_to_oom_killer(pid_, kChildOomScore);
  exited_ = watch_process(pid_);
  if (exited_.get() < 0) {
    const int cause = errno;
    finish();
    refuse_start(program.argv.front(), cause);
  }
}

Child::~Child() { finish(); }

int Child::finish() {
  if (status_ >= 0) return status_;
  // Until the child is reaped, its id cannot come to name another group.
  ::kill(-pid_, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
  return status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) refuse_start("a pipe", errno);
  read = Descriptor(ends[0]);
  write = Descriptor(ends[1]);
}

// A socket, unlike a pipe, can be written to without the risk of SIGPIPE.
PipedChild::PipedChild(const Program& program) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) refuse_start("a pipe", errno);
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  child_ = std::make_unique<Child>(program, std::vector{theirs.get(), theirs.get(), -1});
}

bool send_all(int socket, std::string_view bytes, const std::stop_token& stop) {
  while (!bytes.empty() && wait_until_ready(socket, POLLOUT, stop)) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return bytes.empty();
}

std::string read_some(int descriptor, const std::stop_token& stop) {
  if (!wait_until_ready(descriptor, POLLIN, stop)) return {};
  std::array<char, 65536> block;
  const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor, block.data(), block.size()));
  return {block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

}  // namespace helix::workspace
