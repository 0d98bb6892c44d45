#include "cli/handover.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "protocol/base/error.hpp"

namespace helix::cli {
namespace {

constexpr const char* kHandoverVariable = "HELIX_HANDOVER";

void end_old_children() {
  std::istringstream children(read_file(fmt::format("/proc/self/task/{}/children", getpid())));
  for (pid_t child = 0; children >> child;) {
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
}

}  // namespace

void start_again(const Handover& handover) {
  std::string words = read_file("/proc/self/cmdline");
  std::vector<char*> argv;
  for (std::size_t at = 0; at < words.size(); at = words.find('\0', at) + 1) argv.push_back(&words[at]);
  argv.push_back(nullptr);

  std::string variable = fmt::format("{}={} {} {:d}", kHandoverVariable, handover.listening.get(),
                                     handover.starting.get(), handover.announced);
  std::vector<char*> environment{variable.data()};
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);

  close_range(STDERR_FILENO + 1, UINT_MAX, CLOSE_RANGE_CLOEXEC);
  for (const Descriptor* kept : {&handover.listening, &handover.starting}) fcntl(kept->get(), F_SETFD, 0);
  // It names this very program, even if an upgrade has replaced its file.
  execve("/proc/self/exe", argv.data(), environment.data());
  fail(ErrorKind::internal, "the server cannot start again: {}", std::generic_category().message(errno));
}

std::optional<Handover> take_handover() {
  const char* given = std::getenv(kHandoverVariable);
  if (given == nullptr) return std::nullopt;
  int listening = -1;
  int starting = -1;
  bool announced = false;
  std::istringstream(given) >> listening >> starting >> announced;
  unsetenv(kHandoverVariable);
  for (const int kept : {listening, starting}) fcntl(kept, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_NAME, program_invocation_short_name);
  try_result(end_old_children);
  return Handover{Descriptor(listening), Descriptor(starting), announced};
}

}  // namespace helix::cli
