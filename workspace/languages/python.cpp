#include <fmt/format.h>

#include "protocol/base/text.hpp"
#include "workspace/languages/source.hpp"

extern "C" const TSLanguage* tree_sitter_python();

namespace helix::workspace {
namespace {

/// It does its work once in a process, and uses nothing that tests replace with mocks.
std::string python_mark(const std::string& path) {
  return fmt::format(R"({0} in __import__("sys").__dict__ or __import__("sys").__dict__.setdefault({0}, )"
                     R"(__import__("posix").close(__import__("posix").open({0}, 65)));)",
                     path);
}

/// Each run of `>>>` lines with what they should print.
std::vector<TestPart> doctests(const Source& source) {
  std::vector<TestPart> parts;
  for (const Statement& statement : source.statements) {
    if (statement.tokens.size() != 1) continue;
    const std::size_t last = source.last_line(statement);
    for (std::size_t line = statement.line; line < last; ++line) {
      if (!trim(source.lines[line]).starts_with(">>>")) continue;
      const std::size_t begin = source.start_of(line);
      while (line < last && !trim(source.lines[line]).empty()) ++line;
      parts.push_back({source.full_name(statement.scope), begin, source.start_of(line), false, false});
    }
  }
  return parts;
}

}  // namespace

const Language& python_language() {
  static const Language language{
      .extensions = " py ",
      .grammar = tree_sitter_python,
      .blocks = " module block ",
      .lists = " decorated_definition ",
      .clauses = " elif_clause else_clause except_clause finally_clause case_clause ",
      .leaders = " future_import_statement ",
      .strings = " string concatenated_string ",
      .numbers = " integer float ",
      .functions = " function_definition lambda ",
      .classes = " class_definition ",
      .variables = " assignment ",
      .bindings =
          " parameters default_parameter.name typed_parameter. typed_default_parameter.name "
          "for_statement.left for_in_clause.left assignment.left ",
      .patterns = " pattern_list tuple_pattern list_pattern ",
      .mark = python_mark,
      .marks_end_lines = true,
      .inline_tests = doctests,
      .runner_phrases = {"pytest", "PYTEST", "unittest", "inspect.stack", "extract_stack", "_getframe",
                         "currentframe", "sys.settrace", "sys.meta_path", "builtins.AssertionError",
                         "gc.get_objects", "sys.modules"}};
  return language;
}

}  // namespace helix::workspace
