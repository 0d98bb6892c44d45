#include "protocol/findings.hpp"

#include <fmt/format.h>

namespace helix {

std::string place_of(std::string_view file, std::size_t line) {
  return line == 0 ? std::string(file) : fmt::format("{}:{}", file, line);
}

std::string text_of(const Doubt& doubt) {
  return doubt.file.empty() ? doubt.reason : place_of(doubt.file, doubt.line) + ": " + doubt.reason;
}

std::string text_of(const LineRange& lines) {
  return place_of(lines.file, lines.line) +
         (lines.last_line > lines.line ? fmt::format("-{}", lines.last_line) : "");
}

}  // namespace helix
