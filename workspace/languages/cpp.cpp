#include "workspace/languages/language.hpp"

extern "C" const TSLanguage* tree_sitter_cpp();

namespace helix::workspace {

const Language& cpp_language() {
  static const Language language{
      .extensions = " c h cc cpp cxx hh hpp ",
      .grammar = tree_sitter_cpp,
      .blocks = " compound_statement case_statement ",
      .lists =
          " translation_unit declaration_list field_declaration_list preproc_if preproc_ifdef preproc_else ",
      .clauses = " else_clause catch_clause ",
      .strings =
          " string_literal raw_string_literal char_literal concatenated_string system_lib_string "
          "preproc_arg ",
      .numbers = " number_literal ",
      .functions = " function_definition lambda_expression ",
      .classes = " class_specifier struct_specifier enum_specifier ",
      .variables = " init_declarator preproc_def preproc_function_def ",
      // A local variable may exist for its destructor alone.
      .bindings = " parameter_declaration.declarator for_range_loop.declarator ",
      .patterns = " pointer_declarator reference_declarator ",
      .runner_phrases = {"define NDEBUG", "define assert", "undef assert", "define main", "__assert_fail",
                         "define EXPECT_", "define ASSERT_", "CTEST_", "SIGABRT"}};
  return language;
}

}  // namespace helix::workspace
