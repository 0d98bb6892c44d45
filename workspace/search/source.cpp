#include "workspace/search/source.hpp"

#include <algorithm>
#include <utility>

namespace helix::workspace {
namespace {

constexpr std::string_view kExtensions =
    " py js mjs cjs jsx ts tsx go rs c h cc cpp cxx hpp java kt scala cs swift ";
constexpr std::string_view kPythonKeywords =
    " and as assert async await break class continue def del elif else except finally for from global if "
    "import in "
    "is lambda nonlocal not or pass raise return try while with yield True False None ";
constexpr std::string_view kOtherKeywords =
    " as async auto await bool break case catch char class const continue default defer do double else enum "
    "export "
    "false final float fn for fun func function if impl import in include int interface let long match mut "
    "new nil "
    "null nullptr of package private protected pub public return static struct switch throw true try typeof "
    "undefined unsigned use val var void while yield ";
constexpr std::string_view kLongSymbols =
    " === !== **= //= <<= >>= ... ..= == != <= >= && || ++ -- += -= *= /= %= &= |= ^= << >> ** // -> => := "
    ":: .. ";
constexpr std::size_t kMaxSymbolBytes = 3;
/// A character literal is no longer than '\u{10FFFF}'; otherwise the quote starts a Rust lifetime.
constexpr std::size_t kMaxCharacterBytes = 12;

bool is_word_byte(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

/// The length of the string that `rest` starts with; 0 if it starts with none.
std::size_t string_length(std::string_view rest, const Source& source) {
  const char quote = rest[0];
  if (quote != '"' && quote != '\'' && quote != '`') return 0;
  const bool is_rust = source.path.ends_with(".rs");
  if (is_rust && quote == '\'') {
    if (rest.size() < 3 || (rest[1] != '\\' && rest[2] != '\'')) return 0;
    rest = rest.substr(0, kMaxCharacterBytes);
  }
  const std::string_view mark = rest.substr(0, rest.starts_with(std::string(3, quote)) ? 3 : 1);
  const bool spans_lines = mark.size() == 3 || quote == '`' || is_rust;
  for (std::size_t at = mark.size(); at < rest.size(); at += rest[at] == '\\' ? 2 : 1) {
    if (rest[at] == quote && rest.substr(at).starts_with(mark)) return at + mark.size();
    if (rest[at] == '\n' && !spans_lines) break;
  }
  return 0;
}

std::size_t comment_length(std::string_view rest, bool is_python) {
  if (is_python ? rest[0] == '#' : rest.starts_with("//")) return std::min(rest.find('\n'), rest.size());
  return !is_python && rest.starts_with("/*") ? std::min(rest.find("*/"), rest.size() - 2) + 2 : 0;
}

Token next_token(std::string_view rest, const Source& source) {
  if (const std::size_t length = string_length(rest, source))
    return {rest.substr(0, length), TokenKind::text};
  if (!is_word_byte(rest[0])) {
    std::size_t length = std::min(kMaxSymbolBytes, rest.size());
    while (length > 1 && !is_among(rest.substr(0, length), kLongSymbols)) --length;
    return {rest.substr(0, length), TokenKind::symbol};
  }
  const auto is_digit = [rest](std::size_t at) {
    return at < rest.size() && rest[at] >= '0' && rest[at] <= '9';
  };
  std::size_t length = 1;
  while (length < rest.size() &&
         (is_word_byte(rest[length]) || (is_digit(0) && rest[length] == '.' && is_digit(length + 1))))
    ++length;
  const std::string_view word = rest.substr(0, length);
  if (is_digit(0)) return {word, TokenKind::number};
  // A word that touches a quote is a prefix, as in f"...".
  if (length <= 2 && length < rest.size() && rest[length] != '`') {
    if (const std::size_t quoted = string_length(rest.substr(length), source))
      return {rest.substr(0, length + quoted), TokenKind::text};
  }
  return {word, is_among(word, source.is_python() ? kPythonKeywords : kOtherKeywords) ? TokenKind::keyword
                                                                                      : TokenKind::name};
}

std::vector<Token> tokenize(const Source& source) {
  const bool is_python = source.is_python();
  std::vector<Token> tokens;
  std::size_t line = 0;
  std::size_t statement = 0;
  int depth = 0;
  for (std::string_view rest = source.text; !rest.empty();) {
    std::size_t length =
        std::isspace(static_cast<unsigned char>(rest[0])) != 0 ? 1 : comment_length(rest, is_python);
    if (length == 0) {
      Token& token = tokens.emplace_back(next_token(rest, source));
      if (depth <= 0 || !is_python) statement = line;
      token.line = line;
      token.statement = statement;
      if (token.kind == TokenKind::symbol)
        depth += int{is_among(token.text, " ( [ { ")} - int{is_among(token.text, " ) ] } ")};
      length = token.text.size();
    }
    for (const char c : rest.substr(0, length)) line += c == '\n' ? 1 : 0;
    rest.remove_prefix(length);
  }
  return tokens;
}

/// What the line that starts at token `at` defines; no name if nothing.
Definition definition_at(const Source& source, std::size_t at, bool in_function) {
  const std::vector<Token>& tokens = source.tokens;
  const std::size_t line = tokens[at].line;
  const std::size_t end = source.first_token(line + 1);
  if (is_among(tokens[at].text, " if elif else for while switch match return case catch with assert } "))
    return {};
  const bool opens_block = !source.is_python() &&
                           (tokens[end - 1].text == "{" || (end < tokens.size() && tokens[end].text == "{"));
  bool is_function = false;
  for (std::size_t each = at; each + 1 < end; ++each) {
    const Token& next = tokens[each + 1];
    if (is_among(tokens[each].text, " class struct impl enum interface trait ") &&
        next.kind == TokenKind::name)
      return {next.text, line, 0, false, true};
    is_function = is_function || (tokens[each].kind == TokenKind::keyword &&
                                  is_among(tokens[each].text, " def fn fun func function "));
    if (tokens[each].kind != TokenKind::name) continue;
    if (is_function ? is_among(next.text, " ( < [ ") : next.text == "(" && opens_block && !in_function)
      return {tokens[each].text, line, 0, true};
    if (!is_function && !in_function && is_among(next.text, " = : "))
      return {tokens[each].text, line, 0, opens_block};
  }
  return {};
}

/// A definition lasts until a line that is indented no further than its first.
std::vector<Definition> find_definitions(const Source& source) {
  std::vector<Definition> found;
  std::vector<std::pair<std::size_t, std::ptrdiff_t>> open;
  for (std::size_t at = 0; at < source.tokens.size(); ++at) {
    const Token& token = source.tokens[at];
    const std::string_view line = source.lines[token.line];
    const std::ptrdiff_t indent = token.text.data() - line.data();
    if (token.statement != token.line || static_cast<std::size_t>(indent) != line.find_first_not_of(" \t"))
      continue;
    if (is_among(token.text, " { ) # ")) continue;
    for (; !open.empty() && open.back().second >= indent; open.pop_back())
      found[open.back().first].end_line = token.line;
    const bool in_function =
        std::ranges::any_of(open, [&](const auto& each) { return found[each.first].is_function; });
    Definition definition = definition_at(source, at, in_function);
    if (definition.name.empty()) continue;
    definition.end_line = source.lines.size();
    open.emplace_back(found.size(), indent);
    found.push_back(definition);
  }
  return found;
}

}  // namespace

bool is_among(std::string_view word, std::string_view list) {
  for (auto at = list.find(word, 1); at != std::string_view::npos && !word.empty();
       at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list.substr(at + word.size()).starts_with(' '))
      return word.find(' ') == std::string_view::npos;
  }
  return false;
}

bool is_source_path(std::string_view path) {
  return path.find('.') != std::string_view::npos && is_among(path.substr(path.rfind('.') + 1), kExtensions);
}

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

Source::Source(std::string file_path, std::string file_text, bool may_edit)
    : path(std::move(file_path)), text(std::move(file_text)), lines(lines_with_endings(text)) {
  tokens = tokenize(*this);
  definitions = find_definitions(*this);
  // Rust keeps a file's tests at its end, and Vitest can.
  const auto tests = std::ranges::find_if(lines, [](std::string_view line) {
    const std::string_view code = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
    return code.starts_with("#[test]") || code.starts_with("mod tests {") || code.starts_with("mod test {") ||
           code.starts_with("if (import.meta.vitest)");
  });
  if (may_edit) editable_lines = static_cast<std::size_t>(tests - lines.begin());
}

std::size_t Source::first_token(std::size_t line) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(tokens, line, {}, &Token::line) - tokens.begin());
}

const Definition* Source::scope_of(std::size_t line) const {
  const Definition* scope = nullptr;
  for (const Definition& definition : definitions) {
    if (definition.first_line > line || (scope != nullptr && scope->is_function)) break;
    if (line < definition.end_line) scope = &definition;
  }
  return scope;
}

}  // namespace helix::workspace
