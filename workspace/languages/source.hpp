#pragma once

/// A source file as tokens, statements and definitions, in the same terms for every language.

#include "workspace/languages/language.hpp"

namespace helix::workspace {

/// In place of a position in a list.
inline constexpr std::size_t kNowhere = std::string::npos;

/// `text` is a string, and comments make no tokens.
enum class TokenKind { name, keyword, number, text, symbol };

/// Lines count from 0 throughout.
struct Token {
  std::string_view text;
  TokenKind kind = TokenKind::symbol;
  std::size_t line = 0;
  std::size_t statement = 0;  ///< the line on which its statement starts
  bool binds = false;         ///< it names a parameter or a local variable, and does not read it

  bool is_literal() const { return kind == TokenKind::number || kind == TokenKind::text; }
};

/// A function, a class, or a variable outside any function. A function that is passed after a string, as in
/// `it("adds", ...)`, has that title for a name.
struct SourceDefinition {
  std::string_view name;
  std::size_t first_line = 0;
  std::size_t end_line = 0;  ///< one past its last
  bool is_function = false;
  bool is_class = false;
  std::size_t parent = kNowhere;
};

struct Statement {
  std::size_t line = 0;
  std::size_t begin = 0;  ///< bytes, with the statements inside it
  std::size_t end = 0;
  std::vector<std::size_t> tokens;  ///< its own, without those of the statements inside it
  std::size_t parent = kNowhere;
  std::size_t depth = 0;
  std::size_t scope = kNowhere;  ///< what it defines or decorates, else the definition that it lies in
  bool defines = false;
  bool in_closure = false;     ///< in a function with no name, inside its scope
  bool can_be_marked = false;  ///< see `Language::mark`
};

inline bool is_source_path(std::string_view path) { return nearest_language(path) != nullptr; }

/// Its views point into its own text, so it stays where it is made. With no language, or a text that is too
/// large or too garbled to parse, each line but for comments is one statement of one token.
class Source {
 public:
  Source(std::string file_path, std::string file_text, const Language* read_as);
  /// For a search, which makes do with a similar language.
  Source(const std::string& file_path, std::string file_text, bool may_edit);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  bool is_python() const { return path.ends_with(".py"); }
  /// The position in `tokens` of the first token at or after the start of `line`.
  std::size_t first_token(std::size_t line) const;
  /// The outermost function around a line, else the innermost other definition; null if there is none.
  const SourceDefinition* scope_of(std::size_t line) const;
  /// A definition's name after those of the definitions around it. Empty for `kNowhere`.
  std::string full_name(std::size_t definition) const;

  /// A statement's own tokens on one line, the same however they were laid out. Empty for a docstring.
  std::string spelling(const Statement& statement) const;
  /// The line of the last of them before any statement inside it.
  std::size_t last_line(const Statement& statement) const;
  /// The bytes at which a line starts; the text's size for one beyond the last.
  std::size_t start_of(std::size_t line) const;
  std::size_t line_at(std::size_t byte) const;

  const std::string path;
  const std::string text;
  const Language* language;
  std::vector<std::string_view> lines;  ///< each with its line ending
  std::vector<Token> tokens;
  std::vector<Statement> statements;          ///< by their starts
  std::vector<SourceDefinition> definitions;  ///< likewise
  std::size_t editable_lines = 0;             ///< those after are tests, as all of a test file's are

 private:
  bool parse();
  void take_lines();
};

/// See `Language::inline_tests`.
std::vector<TestPart> inline_tests_of(const Source& source);
bool lies_in(const std::vector<TestPart>& parts, const Statement& statement);

/// A token as it is compared: a string has double quotes, and is on one line.
std::string spelling_of(const Token& token);

/// The lines of a text, each with its line ending.
std::vector<std::string_view> lines_with_endings(std::string_view text);

/// The runs of letters, digits and underscores in any text.
std::vector<std::string_view> words_in(std::string_view text);

/// Code with no spaces but those between words.
std::string squeezed(std::string_view code);

}  // namespace helix::workspace
