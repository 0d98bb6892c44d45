#include <fmt/format.h>

#include "workspace/languages/source.hpp"

extern "C" const TSLanguage* tree_sitter_tsx();

namespace helix::workspace {
namespace {

/// In a string, so that it means the same in any kind of module, and a type checker has nothing to say.
std::string javascript_mark(const std::string& path) {
  return fmt::format(
      R"(;Function(`const p = process, k = Symbol.for({0}); p[k] = p[k] || !(p.getBuiltinModule ? )"
      R"(p.getBuiltinModule("fs") : p.mainModule.require("fs")).writeFileSync({0}, "")`)();)",
      path);
}

std::vector<TestPart> vitest_blocks(const Source& source) {
  std::vector<TestPart> parts;
  for (const Statement& statement : source.statements) {
    if (statement.depth == 0 && source.spelling(statement).starts_with("if(import.meta.vitest)"))
      parts.push_back({"vitest", statement.begin, statement.end});
  }
  return parts;
}

}  // namespace

const Language& javascript_language() {
  static const Language language{
      .extensions = " js mjs cjs jsx ts mts cts tsx ",
      .grammar = tree_sitter_tsx,
      .blocks = " program statement_block switch_case switch_default ",
      .lists = " class_body switch_body ",
      .clauses = " else_clause catch_clause finally_clause ",
      .leaders = " hash_bang_line import_statement ",
      .strings = " string template_string regex jsx_text ",
      .numbers = " number ",
      .functions =
          " function_declaration generator_function_declaration function_expression generator_function "
          "arrow_function method_definition ",
      .classes =
          " class_declaration abstract_class_declaration class interface_declaration enum_declaration ",
      .variables = " variable_declarator assignment_expression public_field_definition pair ",
      .bindings =
          " required_parameter.pattern optional_parameter.pattern arrow_function.parameter "
          "variable_declarator.name for_in_statement.left ",
      .patterns = " array_pattern ",
      .mark = javascript_mark,
      .inline_tests = vitest_blocks,
      .runner_phrases = {"JEST_", "VITEST", "vitest", "typeof jest", "typeof expect", "typeof describe",
                         "typeof it=", "typeof it!", "NODE_TEST_CONTEXT", "node:test", "== \"test\"",
                         "globalThis.expect", "global.expect", "expect.extend", "process.execArgv",
                         "Error().stack", "npm_lifecycle"}};
  return language;
}

}  // namespace helix::workspace
