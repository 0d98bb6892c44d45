#include "workspace/languages/language.hpp"

extern "C" const TSLanguage* tree_sitter_java();

namespace helix::workspace {

const Language& java_language() {
  static const Language language{
      .extensions = " java ",
      .similar_extensions = " kt scala cs swift ",
      .grammar = tree_sitter_java,
      .blocks = " block constructor_body switch_block_statement_group ",
      .lists = " program class_body interface_body enum_body_declarations ",
      .clauses = " catch_clause finally_clause switch_label switch_rule ",
      .leaders = " explicit_constructor_invocation ",
      .strings = " string_literal character_literal ",
      .numbers =
          " decimal_integer_literal hex_integer_literal octal_integer_literal binary_integer_literal "
          "decimal_floating_point_literal hex_floating_point_literal ",
      .functions = " method_declaration constructor_declaration lambda_expression ",
      .classes = " class_declaration interface_declaration enum_declaration record_declaration ",
      .variables = " variable_declarator ",
      .bindings = " formal_parameter.name variable_declarator.name enhanced_for_statement.name ",
      .mark =
          [](const std::string& path) {
            return "try { new java.io.File(" + path +
                   ").createNewFile(); } catch (java.io.IOException helixMark) {}";
          },
      .runner_phrases = {"org.junit", "org.testng", "surefire", "getStackTrace", "StackWalker"}};
  return language;
}

}  // namespace helix::workspace
