#pragma once

/// A rough reading of source code that serves Python and the languages with C's tokens alike.

#include <string>
#include <string_view>
#include <vector>

namespace helix::workspace {

/// `text` is a string, and comments make no tokens.
enum class TokenKind { name, keyword, number, text, symbol };

/// Lines count from 0 throughout.
struct Token {
  std::string_view text;
  TokenKind kind = TokenKind::symbol;
  std::size_t line = 0;
  std::size_t statement = 0;  ///< the line on which its Python statement starts; elsewhere its own line
};

/// A function, a class, or a variable outside any function.
struct Definition {
  std::string_view name;
  std::size_t first_line = 0;
  std::size_t end_line = 0;  ///< one past its last
  bool is_function = false;
  bool is_class = false;
};

bool is_source_path(std::string_view path);

/// Its views point into its own text, so it stays where it is made.
class Source {
 public:
  Source(std::string file_path, std::string file_text, bool may_edit);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  bool is_python() const { return path.ends_with(".py"); }
  /// The position in `tokens` of the first token at or after the start of `line`.
  std::size_t first_token(std::size_t line) const;
  /// The outermost function around a line, else the innermost other definition; null if there is none.
  const Definition* scope_of(std::size_t line) const;

  const std::string path;
  const std::string text;
  std::vector<std::string_view> lines;  ///< each with its line ending
  std::vector<Token> tokens;
  std::vector<Definition> definitions;  ///< by first line
  std::size_t editable_lines = 0;       ///< those after are tests, as all of a test file's are
};

/// The lines of a text, each with its line ending.
std::vector<std::string_view> lines_with_endings(std::string_view text);

/// The runs of letters, digits and underscores in any text.
std::vector<std::string_view> words_in(std::string_view text);

/// Is `word` in a list whose items each have a space before and after?
bool is_among(std::string_view word, std::string_view list);

}  // namespace helix::workspace
