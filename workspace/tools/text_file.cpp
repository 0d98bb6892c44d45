#include "workspace/tools/text_file.hpp"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::workspace {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::size_t kMaxHintBytes = 2000;

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string with_lf(std::string_view text) { return replaced(text, "\r\n", "\n"); }
std::string with_crlf(std::string_view text) { return replaced(with_lf(text), "\n", "\r\n"); }

std::size_t line_number(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

/// Does the line at `offset`, or the one before a last unfinished line, end in CRLF?
bool ends_in_crlf(std::string_view text, std::size_t offset) {
  const auto end = std::min(text.find('\n', offset), text.rfind('\n'));
  return end != std::string_view::npos && end > 0 && text[end - 1] == '\r';
}

/// Says where the file comes closest to `old`, with its tabs and trailing spaces made visible.
[[noreturn]] void refuse_missing(std::string_view text, std::string_view old) {
  const auto lines = split(text, '\n');
  const auto wanted = split(trim(old), '\n');
  std::size_t best = 0;
  std::size_t best_count = 0;
  for (std::size_t start = 0; start < lines.size(); ++start) {
    std::size_t count = 0;
    while (count < wanted.size() && start + count < lines.size() &&
           trim(lines[start + count]) == trim(wanted[count]))
      ++count;
    if (count > best_count) std::tie(best, best_count) = std::pair(start, count);
  }
  if (best_count == 0)
    fail(ErrorKind::invalid_params, "`old` is not in the file; read the file and copy the text exactly");
  std::string shown;
  for (std::size_t at = best; at < std::min(lines.size(), best + wanted.size()); ++at) {
    shown += replaced(lines[at], "\t", "\\t") + "$\n";
  }
  fail(ErrorKind::invalid_params,
       "`old` is not in the file. {} at line {} (\\t is a tab, $ the end of a line):\n{}",
       best_count == wanted.size() ? "Only whitespace differs" : "The nearest text is", best + 1,
       clip(shown, kMaxHintBytes));
}

std::optional<TextFile> decode_utf16(std::string_view bytes, bool big) {
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    const auto byte = [&](bool second) { return static_cast<unsigned char>(bytes[at + (second ? 1 : 0)]); };
    units += static_cast<char16_t>(byte(!big) << 8 | byte(big));
  }
  const auto text = try_result([&] { return utf8::utf16to8(units); });
  if (!text.ok() || bytes.size() % 2 != 0) return std::nullopt;
  return TextFile{text.value(), big ? TextFile::Encoding::utf16_big : TextFile::Encoding::utf16_little};
}

}  // namespace

std::optional<TextFile> TextFile::decode(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    return decode_utf16(bytes, bytes[0] == '\xFE');
  if (bytes.find('\0') != std::string_view::npos) return std::nullopt;
  if (utf8::is_valid(bytes.begin(), bytes.end())) {
    if (!bytes.starts_with(kUtf8Mark)) return TextFile{std::string(bytes)};
    return TextFile{std::string(bytes.substr(kUtf8Mark.size())), Encoding::utf8_with_mark};
  }
  TextFile file{.encoding = Encoding::latin1};
  for (const char byte : bytes) utf8::append(static_cast<unsigned char>(byte), std::back_inserter(file.text));
  return file;
}

std::string TextFile::encode() const {
  if (encoding == Encoding::utf8) return text;
  if (encoding == Encoding::utf8_with_mark) return std::string(kUtf8Mark) + text;
  std::string bytes;
  for (const char16_t unit : (encoding == Encoding::latin1 ? u"" : u"\uFEFF") + utf8::utf8to16(text)) {
    const auto high = static_cast<char>(unit >> 8);
    if (encoding == Encoding::latin1 && high != 0) {
      fail(ErrorKind::invalid_params, "the file is not UTF-8, and cannot hold characters beyond Latin-1");
    }
    if (encoding == Encoding::utf16_big) bytes += high;
    bytes += static_cast<char>(unit & 0xFF);
    if (encoding == Encoding::utf16_little) bytes += high;
  }
  return bytes;
}

std::size_t TextFile::replace(std::string_view old, std::string_view replacement, bool all) {
  const std::string plain = with_lf(text);
  const std::string wanted = with_lf(old);
  if (wanted.empty())
    fail(ErrorKind::invalid_params, "`old` is empty; use write_file to create or overwrite a file");
  if (wanted == with_lf(replacement)) fail(ErrorKind::invalid_params, "`old` and `new` are the same");
  const std::size_t first = plain.find(wanted);
  if (first == std::string::npos) refuse_missing(plain, wanted);
  if (const std::size_t second = plain.find(wanted, first + 1); !all && second != std::string::npos) {
    fail(ErrorKind::invalid_params,
         "`old` occurs more than once, as at lines {} and {}; add context, or set `all`",
         line_number(plain, first), line_number(plain, second));
  }

  std::size_t cursor = 0;
  const auto take = [&](std::size_t plain_bytes) {
    const std::size_t from = cursor;
    for (; plain_bytes > 0; --plain_bytes) cursor += text[cursor] == '\r' && text[cursor + 1] == '\n' ? 2 : 1;
    return std::string_view(text).substr(from, cursor - from);
  };
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = first; at != std::string::npos; at = plain.find(wanted, done)) {
    result += take(at - done);
    result += ends_in_crlf(text, cursor) ? with_crlf(replacement) : with_lf(replacement);
    take(wanted.size());
    done = at + wanted.size();
  }
  text = result.append(text, cursor);
  return line_number(plain, first);
}

void TextFile::overwrite(std::string_view content) {
  const auto crlf_lines = static_cast<std::ptrdiff_t>(text.size() - with_lf(text).size());
  text = 2 * crlf_lines > std::ranges::count(text, '\n') ? with_crlf(content) : std::string(content);
}

}  // namespace helix::workspace
