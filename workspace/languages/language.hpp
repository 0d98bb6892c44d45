#pragma once

/// What Helix knows of a programming language. Each is one file of this folder, and one entry of
/// `language_of`.

#include <string>
#include <string_view>
#include <vector>

struct TSLanguage;

namespace helix::workspace {

class Source;

/// Some bytes of a file that are tests or their settings, where the rest is not.
struct TestPart {
  std::string key;  ///< the same in both versions of a file, and unique in each
  std::size_t begin = 0;
  std::size_t end = 0;
  bool is_setting = false;  ///< it bears on other tests, so even adding it is a change to them
  bool is_movable = true;   ///< it means the same at the end of the file
};

/// A list has a space before and after each item. The items are the grammar's names for nodes, unless they
/// are said to be something else.
struct Language {
  std::string_view extensions;
  /// Those of similar languages, whose tokens this grammar reads well enough for a search, and nothing else.
  std::string_view similar_extensions;
  const TSLanguage* (*grammar)() = nullptr;

  std::string_view blocks;   ///< their children are statements, before which another may be put
  std::string_view lists;    ///< their children are statements too, but nothing may be put among them
  std::string_view clauses;  ///< parts of a statement that count as statements
  std::string_view leaders;  ///< statements before which nothing may be put
  std::string_view strings;
  std::string_view numbers;
  std::string_view functions;
  std::string_view classes;
  std::string_view variables;  ///< what gives a name a value
  /// Where a name is given to a parameter or a local variable: `node.field`, or `node` for all its children.
  std::string_view bindings;
  std::string_view patterns;  ///< what a binding reaches through

  /// A statement that creates the file at a path, given as a quoted string. Null if there is no such thing.
  std::string (*mark)(const std::string& quoted_path) = nullptr;
  bool marks_end_lines = false;  ///< a mark needs a line of its own before a compound statement
  std::string_view marks_need;   ///< text to put after the file's first statement

  /// The tests that lie among a file's code, in order. Null if there can be none.
  std::vector<TestPart> (*inline_tests)(const Source& source) = nullptr;
  /// Text by which code could notice a test runner, or reach into it.
  std::vector<std::string_view> runner_phrases;
};

const Language& python_language();
/// With TypeScript and JSX.
const Language& javascript_language();
const Language& go_language();
const Language& rust_language();
const Language& java_language();
/// With C.
const Language& cpp_language();

/// The language whose grammar is meant for this file; null if there is none.
const Language* language_of(std::string_view path);
/// That, or one that is similar.
const Language* nearest_language(std::string_view path);

/// Is `word` in a list whose items each have a space before and after?
bool is_among(std::string_view word, std::string_view list);

}  // namespace helix::workspace
