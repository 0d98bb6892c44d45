#pragma once

/// All that a command writes. Any thread may call these, and each call's text stays in one piece. When the
/// reader of stdout has gone, the process ends quietly, as if by SIGPIPE.

#include <cstdio>
#include <thread>

#include "cli/styled.hpp"

namespace helix::cli {

/// True for a terminal that can redraw a line.
bool is_terminal(std::FILE* stream);

/// Writes whole lines: in colour on a terminal, unless NO_COLOR is set.
void write_lines(std::FILE* stream, const Styled& text);

/// Writes text that the next such call may go on with. `end_piece`, or any other output, ends the line.
void write_piece(std::FILE* stream, const Styled& text);
void end_piece();

/// Writes a file's content to stdout: its exact bytes, but `shown` if that is a terminal.
void write_content(std::string_view bytes, const Styled& shown);

/// Throws if some output could not be written.
void check_output();

/// Takes the status line off the screen, from a signal handler.
void erase_status_now();

/// While it lasts, a line below the output says what is being waited for, and for how long. Without a
/// terminal there is none. There may be one at a time.
class StatusLine {
 public:
  explicit StatusLine(std::FILE* stream);
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine();

  /// The time counts from here.
  static void show(std::string_view activity);

 private:
  std::jthread ticker_;
};

}  // namespace helix::cli
