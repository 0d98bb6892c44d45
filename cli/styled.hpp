#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace helix::cli {

enum class Tone { plain, faint, strong, accent, good, warning, bad };

/// Text in tones. Whatever is added is made `printable`, so the only escapes that reach a terminal are those
/// of the tones.
class Styled {
 public:
  Styled() = default;
  template <std::convertible_to<std::string_view> Text>
  Styled(const Text& text, Tone tone = Tone::plain) {
    add(text, tone);
  }

  Styled& add(std::string_view text, Tone tone = Tone::plain);
  Styled& operator+=(const Styled& more);

  bool empty() const { return spans_.empty(); }
  bool ends_line() const { return !empty() && spans_.back().first.ends_with('\n'); }

  std::string render(bool in_colour) const;

 private:
  std::vector<std::pair<std::string, Tone>> spans_;
};

/// A table's cell: one line, clipped.
struct Cell {
  template <std::convertible_to<std::string_view> Text>
  Cell(const Text& text, Tone tone = Tone::plain) : text(text), tone(tone) {}

  std::string text;
  Tone tone;
};

using Rows = std::vector<std::vector<Cell>>;

/// Rows as aligned columns.
Styled table(const Rows& rows);

/// A unified diff, with what it adds and removes in tones.
Styled styled_patch(std::string_view patch);

}  // namespace helix::cli
