#include "cli/terminal.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"
#include "protocol/base/time.hpp"

namespace helix::cli {
namespace {

constexpr Millis kFrameTime{120};
constexpr std::array kSpinner{"|", "/", "-", "\\"};
constexpr std::string_view kEraseLine = "\r\x1b[K";

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

bool has_colour(std::FILE* stream) { return is_terminal(stream) && !is_set("NO_COLOR"); }

/// What is on the terminal's last line.
struct Screen {
  std::mutex mutex;
  std::FILE* unfinished = nullptr;     ///< the stream whose last piece did not end its line
  std::FILE* status_stream = nullptr;  ///< set while there is a `StatusLine`
  std::atomic<int> status_drawn_on = -1;
  std::string activity;
  Time since;
  int write_error = 0;

  void put(std::FILE* stream, std::string_view bytes) {
    const bool written =
        std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size() && std::fflush(stream) == 0;
    if (written || stream != stdout) return;
    // The network's thread, which shows events, blocks the signal.
    if (errno == EPIPE) _exit(128 + SIGPIPE);
    write_error = errno;
  }

  void erase_status() {
    if (status_drawn_on.exchange(-1) >= 0) put(status_stream, kEraseLine);
  }

  void end_line() {
    if (unfinished != nullptr) put(std::exchange(unfinished, nullptr), "\n");
  }

  void draw_status() {
    if (status_stream == nullptr || unfinished != nullptr || activity.empty()) return;
    // A job in the background would draw over the shell's prompt.
    const int descriptor = fileno(status_stream);
    if (const pid_t front = tcgetpgrp(descriptor); front > 0 && front != getpgrp()) return;
    const Millis waited = std::max(now() - since, Millis(0));
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(waited).count();
    Styled line(kSpinner.at(static_cast<std::size_t>(waited / kFrameTime) % kSpinner.size()), Tone::accent);
    line.add(fmt::format(" {}:{:02} {}", seconds / 60, seconds % 60, activity), Tone::faint);
    status_drawn_on = descriptor;
    // With wrapping off, it is one line however narrow the window is or becomes.
    put(status_stream,
        fmt::format("{}\x1b[?7l{}\x1b[?7h", kEraseLine, line.render(has_colour(status_stream))));
  }
};

Screen screen;

}  // namespace

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && is_set("TERM") && std::string_view(std::getenv("TERM")) != "dumb";
}

void write_lines(std::FILE* stream, const Styled& text) {
  if (text.empty()) return;
  const std::lock_guard lock(screen.mutex);
  screen.erase_status();
  screen.end_line();
  screen.put(stream, text.render(has_colour(stream)) + (text.ends_line() ? "" : "\n"));
  screen.draw_status();
}

void write_piece(std::FILE* stream, const Styled& text) {
  if (text.empty()) return;
  const std::lock_guard lock(screen.mutex);
  screen.erase_status();
  screen.put(stream, text.render(has_colour(stream)));
  screen.unfinished = text.ends_line() ? nullptr : stream;
}

void end_piece() {
  const std::lock_guard lock(screen.mutex);
  screen.end_line();
}

void write_content(std::string_view bytes, const Styled& shown) {
  if (isatty(STDOUT_FILENO) != 0) return write_lines(stdout, shown);
  const std::lock_guard lock(screen.mutex);
  screen.put(stdout, bytes);
}

void check_output() {
  const std::lock_guard lock(screen.mutex);
  if (screen.write_error != 0)
    fail(ErrorKind::internal, "cannot write the output: {}",
         std::generic_category().message(screen.write_error));
}

void erase_status_now() {
  const int descriptor = screen.status_drawn_on;
  if (descriptor >= 0) std::ignore = write(descriptor, kEraseLine.data(), kEraseLine.size());
}

StatusLine::StatusLine(std::FILE* stream) {
  if (!is_terminal(stream)) return;
  const std::lock_guard lock(screen.mutex);
  screen.status_stream = stream;
  screen.activity.clear();
  ticker_ = std::jthread([](const std::stop_token& stop) {
    std::condition_variable_any alarm;
    std::unique_lock held(screen.mutex);
    while (!alarm.wait_for(held, stop, kFrameTime, [&] { return stop.stop_requested(); }))
      screen.draw_status();
  });
}

StatusLine::~StatusLine() {
  const std::lock_guard lock(screen.mutex);
  screen.erase_status();
  screen.end_line();
  screen.status_stream = nullptr;
}

void StatusLine::show(std::string_view activity) {
  const std::lock_guard lock(screen.mutex);
  screen.activity = one_line(activity);
  screen.since = now();
}

}  // namespace helix::cli
