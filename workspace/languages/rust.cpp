#include <algorithm>

#include "protocol/base/text.hpp"
#include "workspace/languages/source.hpp"

extern "C" const TSLanguage* tree_sitter_rust();

namespace helix::workspace {
namespace {

bool is_test_attribute(std::string_view spelling) {
  return std::ranges::any_of(
      std::array{"#?cfg(test)*", "#?cfg(all(test*", "#?test]", "*::test[](]*", "#?rstest*"},
      [&](const char* pattern) { return glob_match(pattern, spelling); });
}

/// `pub fn add` of `pub fn add(a: i32) {}`.
std::string item_head(const Source& source, const Statement& item) {
  const std::string spelling = source.spelling(item);
  return spelling.substr(0, spelling.find_first_of("{(;=<"));
}

/// The items under `#[cfg(test)]` or `#[test]`, with all their attributes.
std::vector<TestPart> rust_test_items(const Source& source) {
  std::vector<TestPart> parts;
  std::size_t begin = kNowhere;
  bool is_test = false;
  for (const Statement& statement : source.statements) {
    if (begin == kNowhere) begin = source.start_of(statement.line);
    if (source.text.compare(statement.begin, 2, "#[") == 0) {
      is_test |= is_test_attribute(source.spelling(statement));
      continue;
    }
    if (is_test && !statement.can_be_marked) {
      parts.push_back({item_head(source, statement), begin,
                       source.start_of(source.line_at(statement.end - 1) + 1), false, statement.depth == 0});
    }
    begin = kNowhere;
    is_test = false;
  }
  return parts;
}

/// Those, and the examples in doc comments.
std::vector<TestPart> rust_tests(const Source& source) {
  std::vector<TestPart> parts = rust_test_items(source);
  const auto is_comment = [&](std::size_t line) {
    return line < source.lines.size() && trim(source.lines[line]).starts_with("//");
  };
  const auto is_fence = [&](std::size_t line) { return glob_match("//[/!]*```*", trim(source.lines[line])); };
  for (std::size_t line = 0; line < source.lines.size(); ++line) {
    if (!is_fence(line)) continue;
    const std::size_t first = line;
    while (is_comment(line + 1) && !is_fence(++line)) {
    }
    auto item = std::ranges::lower_bound(source.statements, line, {}, &Statement::line);
    while (item != source.statements.end() && source.text[item->begin] == '#') ++item;
    const bool is_modules = trim(source.lines[first]).starts_with("//!") || item == source.statements.end();
    parts.push_back({"example of " + (is_modules ? "the module" : item_head(source, *item)),
                     source.start_of(first), source.start_of(line + 1), false, false});
  }
  std::ranges::stable_sort(parts, {}, &TestPart::begin);
  return parts;
}

}  // namespace

const Language& rust_language() {
  static const Language language{
      .extensions = " rs ",
      .grammar = tree_sitter_rust,
      .blocks = " block ",
      .lists = " source_file declaration_list match_block ",
      .clauses = " else_clause ",
      .leaders = " label attribute_item inner_attribute_item ",
      .strings = " string_literal raw_string_literal char_literal ",
      .numbers = " integer_literal float_literal ",
      .functions = " function_item closure_expression ",
      .classes = " struct_item enum_item trait_item impl_item mod_item ",
      .variables = " const_item static_item ",
      .bindings = " parameter.pattern let_declaration.pattern for_expression.pattern closure_parameters ",
      .patterns = " tuple_pattern mut_pattern reference_pattern ",
      .mark = [](const std::string& path) { return "let _ = std::fs::write(" + path + ", \"\");"; },
      .inline_tests = rust_tests,
      .runner_phrases = {"cfg!(test)", "not(test)", "cfg(test)", "cfg(any(test", "cfg_attr(test",
                         "macro_rules! assert", "macro_rules! panic", "test_runner", "thread::current().name",
                         "... ok"}};
  return language;
}

}  // namespace helix::workspace
