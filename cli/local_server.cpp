#include "cli/local_server.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "protocol/base/text.hpp"
#include "storage/data_folder.hpp"

namespace helix::cli {
namespace {

constexpr Millis kPollInterval{3};
constexpr auto kLongestWait = std::chrono::seconds(60);

fs::path own_program() { return fs::read_symlink("/proc/self/exe"); }

std::optional<ServerFile> file_of(const fs::path& data, pid_t pid) {
  auto file =
      try_result([&] { return from_json<ServerFile>(JsonDoc::parse(read_file(data / "server.json"))); });
  return file.ok() && (pid == 0 || file.value().pid == pid) ? std::optional(std::move(file.value()))
                                                            : std::nullopt;
}

void pause_until(Time deadline, const fs::path& data, std::string_view doing) {
  if (now() > deadline)
    fail(ErrorKind::internal, "the server of {} is taking too long to {}", data.string(), doing);
  std::this_thread::sleep_for(kPollInterval);
}

pid_t spawn_server(const fs::path& data, const fs::path& config_file, const fs::path& log) {
  std::vector<std::string> words{own_program().string(), "serve", "--on-demand", "--data", data.string()};
  if (fs::exists(config_file)) words.insert(words.end(), {"--config", config_file.string()});
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  // It must outlive the command and its terminal, and hold none of its pipes or folders.
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&files, "/");
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    fail(ErrorKind::internal, "cannot start the server: {}", std::generic_category().message(error));
  return pid;
}

}  // namespace

std::string server_identity(const std::string& settings_identity) {
  return fmt::format("{} {} {}", HELIX_VERSION,
                     fs::last_write_time("/proc/self/exe").time_since_epoch().count(), settings_identity);
}

std::optional<ServerFile> running_server(const fs::path& data) {
  // A server holds its lock a little longer than its file, at both ends of its life.
  for (const Time deadline = now() + kLongestWait; storage::DataFolder::is_held(data);
       pause_until(deadline, data, "start")) {
    if (auto file = file_of(data, 0)) return file;
  }
  return std::nullopt;
}

ServerFile start_server(const fs::path& data, const fs::path& config_file) {
  const fs::path log = data / "server.log";
  const pid_t pid = spawn_server(data, config_file, log);
  for (const Time deadline = now() + kLongestWait;; pause_until(deadline, data, "start")) {
    if (auto file = file_of(data, pid)) return std::move(*file);
    int status = 0;
    if (waitpid(pid, &status, WNOHANG) == 0) continue;
    const std::string said = read_file(log);
    std::string_view last = split(trim(said), '\n').back();
    if (last.starts_with("helix: ")) last.remove_prefix(last.find(' ') + 1);
    const bool usage = WIFEXITED(status) && WEXITSTATUS(status) == kUsageError;
    fail(usage ? ErrorKind::invalid_params : ErrorKind::internal, "the server did not start: {}", last);
  }
}

void wait_for_exit(const fs::path& data) {
  for (const Time deadline = now() + kLongestWait; storage::DataFolder::is_held(data);)
    pause_until(deadline, data, "stop");
}

Descriptor lock_starting(const fs::path& data) {
  storage::DataFolder::create(data);
  Descriptor lock = Descriptor::open(data / "start.lock", O_RDWR | O_CREAT);
  TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX));
  return lock;
}

}  // namespace helix::cli
