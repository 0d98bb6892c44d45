#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace helix::workspace {

/// A file's text as UTF-8, and what it takes to write it back as it was.
struct TextFile {
  /// Latin-1 stands for any bytes that are not UTF-8, since it maps every byte to a character and back.
  enum class Encoding { utf8, utf8_with_mark, utf16_little, utf16_big, latin1 };

  /// Nothing if the bytes are not text.
  static std::optional<TextFile> decode(std::string_view bytes);
  /// Throws `invalid_params` if the encoding cannot hold the text.
  std::string encode() const;

  /// Replaces the one occurrence of `old`, or all, whatever its line endings; new lines end as the
  /// replaced ones did. Gives the first one's line number. Throws `invalid_params`, saying what is near.
  std::size_t replace(std::string_view old, std::string_view replacement, bool all);
  /// Replaces all the text. Its lines end in CRLF if most of the old ones did.
  void overwrite(std::string_view content);

  std::string text;
  Encoding encoding = Encoding::utf8;
};

}  // namespace helix::workspace
