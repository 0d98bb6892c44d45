#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "protocol/base/error.hpp"
#include "workspace/process/process.hpp"

namespace helix::workspace {
namespace {

/// All that a pipe can hold once its writer has exited is at most this many reads.
constexpr int kMaxFinalReads = 16;

/// Reads a pipe, keeping the start and the end of what comes.
class Capture {
 public:
  explicit Capture(std::size_t max_bytes) : half_(max_bytes / 2) {
    ::fcntl(pipe_.read.get(), F_SETFL, O_NONBLOCK);
  }

  // This end stays open here, so the pipe never hangs up: the child's exit is what ends the reading.
  int writer() const { return pipe_.write.get(); }
  int reader() const { return pipe_.read.get(); }
  std::uint64_t left_out() const { return left_out_; }

  bool read_some() {
    std::array<char, 65536> block;
    const ssize_t count = ::read(reader(), block.data(), block.size());
    if (count <= 0) return false;
    const std::string_view bytes(block.data(), static_cast<std::size_t>(count));
    const std::size_t for_head = std::min(bytes.size(), half_ - head_.size());
    head_ += bytes.substr(0, for_head);
    tail_ += bytes.substr(for_head);
    if (tail_.size() > 2 * half_) trim_tail();
    return true;
  }

  std::string finish() {
    for (int reads = 0; reads < kMaxFinalReads && read_some(); ++reads) continue;
    if (tail_.size() > half_) trim_tail();
    if (left_out_ > 0) head_ += fmt::format("\n[... {} bytes left out ...]\n", left_out_);
    return std::move(head_) + tail_;
  }

 private:
  void trim_tail() {
    left_out_ += tail_.size() - half_;
    tail_.erase(0, tail_.size() - half_);
  }

  Pipe pipe_;
  std::size_t half_;
  std::string head_;
  std::string tail_;
  std::uint64_t left_out_ = 0;
};

/// The processor time of this thread. Unlike the wall clock, it does not grow when the machine is busy.
Millis own_processor_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return Millis(time.tv_sec * 1000 + time.tv_nsec / 1'000'000);
}

/// How long to wait after a look at a program's use that cost so much.
Millis rest_after_look(Millis cost) { return std::clamp(20 * cost, Millis(100), Millis(1000)); }

/// A file in memory, which the child can read at its own pace.
Descriptor input_file(std::string_view bytes) {
  if (bytes.empty()) return Descriptor();
  Descriptor file(::memfd_create("input", MFD_CLOEXEC));
  if (::pwrite(file.get(), bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size())) {
    fail(ErrorKind::internal, "cannot hold a program's input: {}", std::generic_category().message(errno));
  }
  return file;
}

}  // namespace

ProcessResult run_process(const Program& program, const RunOptions& options, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  const auto started = Clock::now();
  const auto elapsed = [started] { return std::chrono::duration_cast<Millis>(Clock::now() - started); };

  Capture output(options.limits.output_bytes);
  Capture errors(kDefaultOutputBytes);
  const Descriptor input = input_file(options.input);
  std::vector descriptors{input.get(), output.writer(), (options.separate_errors ? errors : output).writer()};
  descriptors.insert(descriptors.end(), options.descriptors.begin(), options.descriptors.end());
  Child child(program, descriptors);
  if (options.on_start) options.on_start();

  const StopSignal stopped(stop);
  std::array<pollfd, 4> watched{{{child.exit_descriptor(), POLLIN, 0},
                                 {stopped.get(), POLLIN, 0},
                                 {output.reader(), POLLIN, 0},
                                 {errors.reader(), POLLIN, 0}}};
  ProcessResult result;
  Millis next_look = options.overrun ? rest_after_look({}) : Millis::max();
  while (watched[0].revents == 0) {
    if (elapsed() >= next_look) {
      const Millis before = own_processor_time();
      if (auto why = options.overrun(child.pid())) {
        result = {.ending = Ending::over_limit, .overrun = std::move(*why)};
        break;
      }
      next_look = elapsed() + rest_after_look(own_processor_time() - before);
    }
    const Millis left = std::min<Millis>(options.limits.timeout - elapsed(), std::chrono::hours(1));
    if (stop.stop_requested() || left <= Millis::zero()) {
      result.ending = stop.stop_requested() ? Ending::stopped : Ending::timed_out;
      break;
    }
    ::poll(watched.data(), watched.size(),
           static_cast<int>(std::clamp(next_look - elapsed(), Millis::zero(), left).count()));
    if (watched[2].revents != 0) output.read_some();
    if (watched[3].revents != 0) errors.read_some();
  }
  result.exit_code = child.finish();
  result.output = output.finish();
  result.errors = errors.finish();
  result.bytes_left_out = output.left_out();
  result.elapsed = elapsed();
  return result;
}

}  // namespace helix::workspace
