#include "cli/styled.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "protocol/base/text.hpp"

namespace helix::cli {
namespace {

/// In the order of `Tone`. These are the terminal's own colours, so they suit light and dark themes alike.
constexpr std::array kToneCodes{"", "2", "1", "36", "32", "33", "31"};
constexpr std::size_t kMaxCellBytes = 400;

std::size_t characters_in(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

}  // namespace

Styled& Styled::add(std::string_view text, Tone tone) {
  if (std::string safe = printable(text); !safe.empty()) spans_.emplace_back(std::move(safe), tone);
  return *this;
}

Styled& Styled::operator+=(const Styled& more) {
  spans_.insert(spans_.end(), more.spans_.begin(), more.spans_.end());
  return *this;
}

std::string Styled::render(bool in_colour) const {
  std::string bytes;
  for (const auto& [text, tone] : spans_) {
    if (!in_colour || tone == Tone::plain) {
      bytes += text;
      continue;
    }
    // The tone ends before the line does, so that whatever comes next starts clean.
    const std::size_t end = text.find_last_not_of('\n') + 1;
    bytes += fmt::format("\x1b[{}m{}\x1b[0m{}", kToneCodes.at(static_cast<std::size_t>(tone)),
                         text.substr(0, end), text.substr(end));
  }
  return bytes;
}

Styled table(const Rows& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at)
      widths[at] = std::max(widths[at], characters_in(one_line(row[at].text, kMaxCellBytes)));
  }
  Styled text;
  for (const auto& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string cell = one_line(row[at].text, kMaxCellBytes);
      text.add(cell, row[at].tone);
      text.add(at + 1 < row.size() ? std::string(widths[at] - characters_in(cell) + 2, ' ') : "\n");
    }
  }
  return text;
}

Styled styled_patch(std::string_view patch) {
  Styled text;
  bool in_header = false;
  for (const std::string_view line :
       split(patch.substr(0, patch.size() - (patch.ends_with('\n') ? 1 : 0)), '\n')) {
    in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
    Tone tone = Tone::plain;
    if (line.starts_with('+')) tone = Tone::good;
    if (line.starts_with('-')) tone = Tone::bad;
    if (line.starts_with("@@")) tone = Tone::accent;
    text.add(line, in_header ? Tone::strong : tone).add(patch.empty() ? "" : "\n");
  }
  return text;
}

}  // namespace helix::cli
