#pragma once

/// Child processes. Everything here blocks, and may be called from any thread.

#include <sys/types.h>

#include <sys/eventfd.h>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "protocol/base/file.hpp"
#include "protocol/base/time.hpp"

namespace helix::workspace {

using Env = std::map<std::string, std::string>;

/// This process's own environment.
Env current_env();

/// A variable's value; empty if it is not set.
std::string env_value(const Env& env, const std::string& name);

/// `text` as one word of a POSIX shell command.
std::string shell_quote(std::string_view text);

/// Throws `lifecycle_conflict` if a stop has been requested.
void check_stop(const std::stop_token& stop);

/// Waits until a descriptor is ready for `poll`'s `events`. False on a stop.
bool wait_until_ready(int descriptor, short events, const std::stop_token& stop);

/// Writes all the bytes to a socket. False if nobody reads it, or on a stop. Never raises SIGPIPE.
bool send_all(int socket, std::string_view bytes, const std::stop_token& stop);

/// Waits for some bytes from a socket or pipe. Empty at its end, or on a stop.
std::string read_some(int descriptor, const std::stop_token& stop);

struct Program {
  std::vector<std::string> argv;  ///< a name with no slash is looked up in `env`'s PATH
  Env env;                        ///< all that the child gets
  fs::path cwd;                   ///< empty for this process's own
};

/// The executable file of this name in the first folder of `env`'s PATH that has one.
std::optional<fs::path> find_on_path(std::string_view name, const Env& env);

/// A running program in a session and process group of its own, so with no terminal. Destroying this
/// object kills the group and reaps the child.
class Child {
 public:
  /// The child's descriptor N is a copy of `descriptors[N]`, or /dev/null where that is negative. It
  /// inherits no others. Throws if the program cannot be started.
  Child(const Program& program, const std::vector<int>& descriptors);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  /// Becomes readable, for `poll`, when the child has exited.
  int exit_descriptor() const { return exited_.get(); }
  /// Kills what is left of the group, and gives the child's exit status: 128 + N for signal N.
  int finish();

 private:
  pid_t pid_ = 0;
  Descriptor exited_;
  int status_ = -1;
};

/// Becomes readable, for `poll`, when a process has exited. Invalid if it is already gone.
Descriptor watch_process(pid_t pid);

/// When memory runs out, the kernel kills sandboxes first, then other children, and the server last.
inline constexpr int kChildOomScore = 500;
inline constexpr int kSandboxOomScore = 1000;
/// The process's later children inherit the score.
void offer_to_oom_killer(pid_t pid, int score);

/// Both ends are closed on exec.
struct Pipe {
  Pipe();
  Descriptor read;
  Descriptor write;
};

/// A child that is talked to over its standard input and output. Its standard error is discarded.
class PipedChild {
 public:
  explicit PipedChild(const Program& program);

  /// As `send_all` and `read_some`. One thread may read while another writes.
  bool write(std::string_view bytes, const std::stop_token& stop = {}) {
    return send_all(socket_.get(), bytes, stop);
  }
  std::string read(const std::stop_token& stop = {}) { return read_some(socket_.get(), stop); }

 private:
  Descriptor socket_;
  std::unique_ptr<Child> child_;
};

inline constexpr std::size_t kDefaultOutputBytes = std::size_t{256} << 10;

struct ProcessLimits {
  Millis timeout = std::chrono::minutes(10);
  std::size_t output_bytes = kDefaultOutputBytes;  ///< kept: half from the start, half from the end
};

enum class Ending { exited, timed_out, stopped, over_limit };

struct ProcessResult {
  Ending ending = Ending::exited;
  int exit_code = 0;  ///< 128 + N for signal N
  /// Raw bytes. When some were left out, a line in the middle says how many.
  std::string output;
  std::string errors;  ///< standard error, only if it was kept apart
  std::uint64_t bytes_left_out = 0;
  Millis elapsed{};
  std::string overrun;  ///< with `over_limit`: which limit, in words for the user

  bool ok() const { return ending == Ending::exited && exit_code == 0; }
};

struct RunOptions {
  ProcessLimits limits;
  std::string input;             ///< all of standard input
  bool separate_errors = false;  ///< otherwise standard error is part of `output`
  std::vector<int> descriptors;  ///< become the child's 3, 4, ...
  std::function<void()> on_start;
  /// Is given the child's id several times a second. If it names a limit that is passed, the program is
  /// killed.
  std::function<std::optional<std::string>(pid_t)> overrun;
};

/// Runs a program to its end, the time limit or a stop, and leaves nothing of its process group. It
/// returns promptly even if a grandchild holds the pipe. Throws only if the program cannot be started.
ProcessResult run_process(const Program& program, const RunOptions& options = {},
                          const std::stop_token& stop = {});

/// A descriptor that becomes readable, for `poll`, when a stop is requested.
class StopSignal {
 public:
  explicit StopSignal(const std::stop_token& stop)
      : event_(::eventfd(0, EFD_CLOEXEC)), callback_(stop, [this] { ::eventfd_write(event_.get(), 1); }) {}

  int get() const { return event_.get(); }

 private:
  Descriptor event_;
  std::stop_callback<std::function<void()>> callback_;
};

}  // namespace helix::workspace
