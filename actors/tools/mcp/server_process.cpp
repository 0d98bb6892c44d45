#include "actors/tools/mcp/mcp_tool.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <mutex>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxServerLineBytes = 16 << 20;
constexpr std::size_t kMaxUnsentBytes = 64 << 20;
constexpr std::size_t kLastWordsBytes = 400;
constexpr int kServerGraceMs = 2000;

/// Appends what a readable descriptor holds. At its end, takes it out of the poll.
void read_ready(pollfd& source, std::string& into) {
  if (source.revents == 0) return;
  std::array<char, 65536> buffer;
  const auto count = read(source.fd, buffer.data(), buffer.size());
  count > 0 ? void(into.append(buffer.data(), count)) : void(source.fd = -1);
}

/// Moves lines between a server and its client. `queue` and `drop` may be called from any thread.
class LinePump {
 public:
  explicit LinePump(clients::LineChannel::Callbacks callbacks) : callbacks_(std::move(callbacks)) {}

  void queue(std::string line) {
    const std::lock_guard lock(mutex_);
    unsent_bytes_ += unsent_.emplace_back(std::move(line) + '\n').size();
    eventfd_write(doorbell_.get(), 1);
  }

  void drop() {
    const std::lock_guard lock(mutex_);
    callbacks_ = {};
    eventfd_write(doorbell_.get(), 1);
  }

  void run(const workspace::Program& program) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const auto ending = try_result([&] { return serve(program); });
    const std::lock_guard lock(mutex_);
    if (callbacks_.on_close)
      callbacks_.on_close(ending.ok() ? ending.value() : ending.error().what(), lines_written_);
  }

 private:
  std::string serve(const workspace::Program& program) {
    workspace::Pipe input;
    workspace::Pipe output;
    workspace::Pipe errors;
    workspace::Child child(program, {input.read.get(), output.write.get(), errors.write.get()});
    for (Descriptor* its : {&input.read, &output.write, &errors.write}) *its = Descriptor();
    fcntl(input.write.get(), F_SETFL, O_NONBLOCK);

    std::array<pollfd, 5> watched{{{output.read.get(), POLLIN},
                                   {errors.read.get(), POLLIN},
                                   {child.exit_descriptor(), POLLIN},
                                   {doorbell_.get(), POLLIN},
                                   {-1, POLLOUT}}};
    auto& [out, err, exited, doorbell, in] = watched;
    // What it wrote before it exited is read first. Its children may keep the pipes open afterwards.
    while (out.fd >= 0 && (exited.revents == 0 || out.revents != 0) && flush(input.write.get(), in)) {
      poll(watched.data(), watched.size(), -1);
      const std::size_t searched = partial_line_.size();
      read_ready(out, partial_line_);
      deliver_lines(searched);
      read_ready(err, last_words_);
      last_words_.erase(0, last_words_.size() - std::min(last_words_.size(), kLastWordsBytes));
    }
    input.write = Descriptor();
    poll(&exited, 1, kServerGraceMs);
    poll(&err, 1, 0);
    read_ready(err, last_words_);
    const std::string_view said = trim(last_words_);
    return fmt::format(
        "it exited with status {}{}{}", child.finish(), said.empty() ? "" : ": ",
        one_line(said.substr(said.size() - std::min(said.size(), kLastWordsBytes)), kLastWordsBytes));
  }

  /// Writes what the pipe will take, and has `watch` wait for room if more is left. False once dropped.
  bool flush(int pipe, pollfd& watch) {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(doorbell_.get(), &rings);
    watch.fd = -1;
    while (!unsent_.empty()) {
      const auto count = write(pipe, unsent_.front().data() + offset_, unsent_.front().size() - offset_);
      if (count < 0) {
        if (unsent_bytes_ > kMaxUnsentBytes)
          fail(ErrorKind::internal, "it left more than {} MiB of its input unread", kMaxUnsentBytes >> 20);
        watch.fd = pipe;
        return errno == EAGAIN && callbacks_.on_line;
      }
      offset_ += count;
      if (offset_ < unsent_.front().size()) continue;
      unsent_bytes_ -= offset_;
      unsent_.pop_front();
      offset_ = 0;
      ++lines_written_;
    }
    return callbacks_.on_line != nullptr;
  }

  void deliver_lines(std::size_t from) {
    const std::lock_guard lock(mutex_);
    for (auto end = partial_line_.find('\n', from); end != std::string::npos;
         end = partial_line_.find('\n')) {
      if (callbacks_.on_line) callbacks_.on_line(partial_line_.substr(0, end));
      partial_line_.erase(0, end + 1);
    }
    if (partial_line_.size() > kMaxServerLineBytes)
      fail(ErrorKind::internal, "it sent a message of more than {} bytes", kMaxServerLineBytes);
  }

  Descriptor doorbell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  clients::LineChannel::Callbacks callbacks_;  ///< under `mutex_`; empty once dropped
  std::deque<std::string> unsent_;             ///< under `mutex_`
  std::size_t unsent_bytes_ = 0;
  std::size_t offset_ = 0;
  std::size_t lines_written_ = 0;
  std::string partial_line_;
  std::string last_words_;
};

class ServerProcess final : public clients::LineChannel {
 public:
  ServerProcess(Workers& workers, workspace::Program program, Callbacks callbacks)
      : pump_(std::make_shared<LinePump>(std::move(callbacks))) {
    // The worker keeps the pump, so that nobody waits while the server has its time to exit.
    workers.post([pump = pump_, program = std::move(program)] { pump->run(program); });
  }
  ~ServerProcess() override { pump_->drop(); }

  void write(std::string line) override { pump_->queue(std::move(line)); }

 private:
  std::shared_ptr<LinePump> pump_;
};

}  // namespace

std::unique_ptr<clients::LineChannel> start_server_process(Workers& workers, workspace::Program program,
                                                           clients::LineChannel::Callbacks callbacks) {
  return std::make_unique<ServerProcess>(workers, std::move(program), std::move(callbacks));
}

}  // namespace helix::actors
