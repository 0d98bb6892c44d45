#include "cli/interrupt.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <mutex>

#include "cli/terminal.hpp"

namespace helix::cli {
namespace {

sem_t interrupted;

void leave_at_once(int /*signal*/) {
  erase_status_now();
  _exit(128 + SIGINT);
}

/// Programs such as `timeout` signal both the process and its group, so the second interrupt may come before
/// the first has been acted on.
void leave_in_a_moment(int /*signal*/) {
  constexpr useconds_t kMomentMicroseconds = 250'000;
  std::signal(SIGINT, leave_at_once);
  std::signal(SIGALRM, leave_at_once);
  ualarm(kMomentMicroseconds, 0);
}

void keep_interrupt(int /*signal*/) {
  std::signal(SIGINT, leave_in_a_moment);
  sem_post(&interrupted);
}

}  // namespace

void defer_interrupt() {
  static std::once_flag once;
  std::call_once(once, [] {
    sem_init(&interrupted, 0, 0);
    std::signal(SIGINT, keep_interrupt);
  });
}

OnInterrupt::OnInterrupt(std::function<void()> work) {
  defer_interrupt();
  thread_ = std::jthread([work = std::move(work)](const std::stop_token& stop) {
    TEMP_FAILURE_RETRY(sem_wait(&interrupted));
    if (!stop.stop_requested()) work();
  });
}

OnInterrupt::~OnInterrupt() {
  std::signal(SIGINT, leave_at_once);
  thread_.request_stop();
  sem_post(&interrupted);
}

}  // namespace helix::cli
