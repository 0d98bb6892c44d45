#include "workspace/languages/source.hpp"

#include <algorithm>
#include <utility>

#include "protocol/base/text.hpp"

namespace helix::workspace {
namespace {

bool is_word_byte(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

void append_apart(std::string& text, std::string_view more) {
  if (!text.empty() && !more.empty() && is_word_byte(text.back()) && is_word_byte(more.front())) text += ' ';
  text += more;
}

bool is_comment_line(std::string_view line) {
  return line == "#" || line == "*" || line.starts_with("//") || line.starts_with("# ") ||
         line.starts_with("* ");
}

}  // namespace

std::vector<std::string_view> lines_with_endings(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size())) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  }
  return lines;
}

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto start = text.begin(); (start = std::find_if(start, text.end(), is_word_byte)) != text.end();) {
    const auto end = std::find_if_not(start, text.end(), is_word_byte);
    words.emplace_back(std::exchange(start, end), end);
  }
  return words;
}

std::string squeezed(std::string_view code) {
  std::string text;
  while (!(code = trim(code)).empty()) {
    const std::string_view piece = code.substr(0, code.find_first_of(" \t\r\n"));
    append_apart(text, piece);
    code.remove_prefix(piece.size());
  }
  return text;
}

std::vector<TestPart> inline_tests_of(const Source& source) {
  if (source.language == nullptr || source.language->inline_tests == nullptr) return {};
  return source.language->inline_tests(source);
}

bool lies_in(const std::vector<TestPart>& parts, const Statement& statement) {
  return std::ranges::any_of(parts, [&](const TestPart& part) {
    return part.begin <= statement.begin && statement.begin < part.end;
  });
}

std::string spelling_of(const Token& token) {
  std::string text(token.text);
  std::ranges::replace(text, '\'', '"');
  std::ranges::replace(text, '\n', '\v');
  std::ranges::replace(text, '\0', '\v');
  return text;
}

Source::Source(std::string file_path, std::string file_text, const Language* read_as)
    : path(std::move(file_path)),
      text(std::move(file_text)),
      language(read_as),
      lines(lines_with_endings(text)) {
  if (language != nullptr && parse()) return;
  language = nullptr;
  take_lines();
}

Source::Source(const std::string& file_path, std::string file_text, bool may_edit)
    : Source(file_path, std::move(file_text), nearest_language(file_path)) {
  if (!may_edit) return;
  editable_lines = lines.size();
  for (const TestPart& part : inline_tests_of(*this)) {
    // Examples lie in comments and strings, which no search edits, and an import is no test.
    const bool is_code = part.is_movable && !part.key.starts_with("use ");
    if (is_code) editable_lines = std::min(editable_lines, line_at(part.begin));
  }
}

void Source::take_lines() {
  for (std::size_t line = 0; line < lines.size(); ++line) {
    std::string_view code = trim(lines[line]);
    if (code.starts_with("/// ") || code.starts_with("//! ")) code.remove_prefix(4);
    if (code.ends_with(',')) code.remove_suffix(1);
    if (code.empty() || is_comment_line(code)) continue;
    statements.push_back({line, start_of(line), start_of(line + 1), {tokens.size()}});
    tokens.push_back({code, TokenKind::symbol, line, line});
  }
}

std::size_t Source::first_token(std::size_t line) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(tokens, line, {}, &Token::line) - tokens.begin());
}

const SourceDefinition* Source::scope_of(std::size_t line) const {
  const SourceDefinition* scope = nullptr;
  for (const SourceDefinition& definition : definitions) {
    if (definition.first_line > line || (scope != nullptr && scope->is_function)) break;
    if (line < definition.end_line) scope = &definition;
  }
  return scope;
}

std::string Source::full_name(std::size_t definition) const {
  std::string name;
  for (std::size_t at = definition; at != kNowhere; at = definitions[at].parent)
    name.insert(0, std::string(definitions[at].name) + (at == definition ? "" : " > "));
  return name;
}

std::string Source::spelling(const Statement& statement) const {
  const std::vector<std::size_t>& own = statement.tokens;
  if (is_python() && own.size() == 1 && tokens[own.front()].kind == TokenKind::text) return "";
  std::string spelt;
  for (const std::size_t at : own) {
    // Formatters add and drop these.
    const bool is_spare =
        (tokens[at].text == ";" && at == own.back()) ||
        (tokens[at].text == "," && at != own.back() && is_among(tokens[at + 1].text, " ) ] } "));
    if (!is_spare) append_apart(spelt, spelling_of(tokens[at]));
  }
  return spelt;
}

std::size_t Source::last_line(const Statement& statement) const {
  if (statement.tokens.empty()) return statement.line;
  std::size_t last = statement.tokens.front();
  for (const std::size_t at : statement.tokens) last += at == last + 1 ? 1 : 0;
  return tokens[last].line + static_cast<std::size_t>(std::ranges::count(tokens[last].text, '\n'));
}

std::size_t Source::start_of(std::size_t line) const {
  return line < lines.size() ? static_cast<std::size_t>(lines[line].data() - text.data()) : text.size();
}

std::size_t Source::line_at(std::size_t byte) const {
  const auto after = std::ranges::upper_bound(lines, text.data() + byte, {}, &std::string_view::data);
  return after == lines.begin() ? 0 : static_cast<std::size_t>(after - lines.begin()) - 1;
}

}  // namespace helix::workspace
