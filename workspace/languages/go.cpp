#include "workspace/languages/language.hpp"

extern "C" const TSLanguage* tree_sitter_go();

namespace helix::workspace {

const Language& go_language() {
  static const Language language{
      .extensions = " go ",
      .grammar = tree_sitter_go,
      .blocks = " statement_list ",
      .lists = " source_file ",
      .clauses = " expression_case type_case communication_case default_case ",
      .strings = " interpreted_string_literal raw_string_literal rune_literal ",
      .numbers = " int_literal float_literal imaginary_literal ",
      .functions = " function_declaration method_declaration func_literal ",
      .classes = " type_spec ",
      .variables = " var_spec const_spec ",
      // The compiler refuses an unused local variable, and a receiver need not be used.
      .mark = [](const std::string& path) { return "helixmark.WriteFile(" + path + ", nil, 0o600);"; },
      .marks_need = "; import helixmark \"os\"",
      .runner_phrases = {"\"testing\"", "\"test.", "\".test\"", "-test.", "runtime.Caller", "debug.Stack",
                         "--- PASS"}};
  return language;
}

}  // namespace helix::workspace
