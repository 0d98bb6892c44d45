#include "workspace/validation/doubts.hpp"

#include <boost/test/unit_test.hpp>

#include "workspace/validation/dependencies.hpp"
#include "workspace/validation/strings.hpp"

using namespace helix;
using namespace helix::workspace;
using namespace helix::workspace::validation;

BOOST_AUTO_TEST_SUITE(reading_source)

std::string texts_of(const std::vector<Doubt>& doubts) {
  std::vector<std::string> lines;
  lines.reserve(doubts.size());
  for (const Doubt& doubt : doubts) lines.push_back(text_of(doubt));
  return join(lines, "\n");
}

BOOST_AUTO_TEST_CASE(every_language_gives_its_definitions) {
  const std::vector<std::array<std::string, 3>> cases{
      {"a.py", "N = 1\nclass A:\n    @p\n    def f(self):\n        x = 1\n", "N, A, A > f"},
      {"a.js", "const n = 1;\nexports.f = (a) => { let x = 1; };\nit('adds', () => {});\n", "n, f, adds"},
      {"a.ts", "class A { f<T>(a: T): T { return a; } }\nexport function g() {}\n", "A, A > f, g"},
      {"a.go", "package a\ntype A struct{}\nfunc (a A) F() { x := 1 }\nconst N = 1\n", "A, F, N"},
      {"a.rs", "struct A {}\nimpl<T> B<T> { fn f<'a>(x: &'a str) {} }\n", "A, B, B > f"},
      {"A.java", "class A { int n = 1; int f() { int x = 1; return x; } }\n", "A, A > n, A > f"},
      {"a.cpp", "struct A { int n; };\nint* A::f(int a) { int x = 1; }\n", "A, f"}};
  for (const auto& [path, text, wanted] : cases) {
    const Source source(path, text, language_of(path));
    std::vector<std::string> names;
    for (std::size_t at = 0; at < source.definitions.size(); ++at) names.push_back(source.full_name(at));
    BOOST_TEST(join(names, ", ") == wanted);
  }
}

BOOST_AUTO_TEST_CASE(layout_and_comments_are_no_change_but_indentation_in_python_is) {
  const auto hunks = [](const char* path, const char* before, const char* after) {
    return SourceChange(path, before, after, language_of(path)).hunks.size();
  };
  BOOST_TEST(hunks("a.py", "def f():\n    g('a', 1)\n",
                   "def f():\n    '''Why.'''\n    g(  # so\n      \"a\", 1,\n    )\n") == 0U);
  BOOST_TEST(hunks("a.js", "f(1) // a\n", "/* b */ f( 1 );\n") == 0U);
  BOOST_TEST(hunks("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n") == 1U);
  BOOST_TEST(hunks("a.py", std::string(9000, '(').c_str(), "") == 1U);
}

TestEdits edits_of(const std::string& path, const std::string& before, const std::string& after) {
  TestComparison tests;
  tests.add(path, before, after, language_of(path));
  TestEdits edits;
  tests.conclude({}, edits);
  return edits;
}

/// What an edit is at worst.
std::string sort_of(const TestEdits& edits) {
  if (!edits.loosenings.empty()) return "loosens";
  if (std::ranges::any_of(edits.rewrites, &Rewrite::may_be_weaker)) return "may weaken";
  if (!edits.rewrites.empty()) return "rewrites";
  return edits.gravest == TestEdit::adds ? "adds" : "changes";
}

BOOST_AUTO_TEST_CASE(what_adds_to_tests_is_told_from_what_loosens_them) {
  const std::string python = "from a import b\n\ndef test_b():\n    x = b('q')\n    assert x == 1\n";
  const std::string marked =
      "@skipif(system() == 'Windows', reason='No sed')\ndef test_b():\n    assert b()\n";
  const std::string two = "def test_b():\n    assertIs(b.key, k)\n    assertIs(b.lock, l)\n";
  const char* in_order = "assertIs(b.key, k)\n    assertIs(b.lock, l)";
  const std::string script = "it('adds', () => {\n  const x = add(2, 3);\n  expect(x).toBe(5);\n});\n";
  const std::string go =
      "package a\nfunc TestA(t *testing.T) {\n\tif A() != 5 {\n\t\tt.Fatal(\"no\")\n\t}\n}\n";
  const std::vector<std::array<std::string, 5>> cases{
      {"t.py", python, "import b", "import (\n    b,\n    c,\n)", "adds"},
      {"t.py", python, "'q')", "\"q\")\n    # why", "adds"},
      {"t.py", python, "== 1\n",
       "== 1\n    assert x\n\ndef test_c():\n    try:\n        return\n    finally:\n        pass\n", "adds"},
      {"t.py", python, "def", "@skipif(WINDOWS)\ndef test_a():\n    pass\ndef", "adds"},
      {"t.py", python, "    x =", "    def inner():\n        return 2\n    x =", "adds"},
      {"t.py", python, "from a", "from fake", "changes"},
      {"t.py", python, "test_b", "test_renamed", "changes"},
      {"t.py", python, "== 1", "== 2", "rewrites"},
      {"t.py", python, "'q'", "'r'", "rewrites"},
      {"t.py", python, "x == 1", "x", "may weaken"},
      {"t.py", python, "== 1", ">= 1", "may weaken"},
      {"t.py", python, "def", "@skipif(WINDOWS)\ndef", "loosens"},
      {"t.py", marked, "system() == 'Windows'", "WINDOWS", "rewrites"},
      {"t.py", marked, "'Windows'", "'Windows' or MAC", "loosens"},
      {"t.py", marked, "skipif", "xfail", "loosens"},
      {"t.py", two, in_order, "assertIs(b.lock, l)\n    assertEqual(b.key(x), k(x))", "rewrites"},
      {"t.py", two, in_order, "assertIs(b.lock, l)\n    assertIn(b.key, ks)", "may weaken"},
      {"t.py", two, in_order, "assertIs(b.lock, l)\n    assertEqual(b.keys, k)", "loosens"},
      {"t.py", python, "== 1", "== 1 or True", "loosens"},
      {"t.py", python, "    assert", "    # assert", "loosens"},
      {"t.py", python, "    assert x == 1", "\ndef test_c():\n    assert b('r') == 1", "loosens"},
      {"t.py", python, "    assert", "    return\n    assert", "loosens"},
      {"t.py", python, "    assert", "    if False:\n      assert", "loosens"},
      {"t.py", python, "== 1\n", "== 1\ndef test_b():\n    pass\n", "loosens"},
      {"t.js", script, "  expect", "  [1].map((n) => { return n; });\n  expect", "adds"},
      {"t.js", script, "toBe(5)", "toBeDefined()", "may weaken"},
      {"t.js", script, "it(", "it.skip(", "loosens"},
      {"t.js", script, "  expect", "  if (x) return;\n  expect", "loosens"},
      {"a_test.go", go, "!= 5", "!= 6", "rewrites"},
      {"a_test.go", go, "\tif", "\tt.Skip()\n\tif", "loosens"},
      {"T.java", "class T { @Test void a() {} }\n", "@Test", "@Test @Ignore", "loosens"},
      {"t.sh", "test $(f) = 1\n", "test", "exit 0\ntest", "loosens"},
      {"tests/sum.txt", "5\n", "5", "6", "rewrites"}};
  for (const auto& [path, text, from, to, wanted] : cases) {
    const std::string got = sort_of(edits_of(path, text, replace_all(text, from, to)));
    BOOST_TEST(got == wanted, path << ", " << to << ": " << got);
  }
  const Expectation shown =
      edits_of("t.py", python, replace_all(python, "== 1", "== 2")).rewrites.at(0).expectation;
  BOOST_TEST(to_json(shown).text() ==
             R"({"file":"t.py","line":5,"before":"assert x == 1","after":"assert x == 2"})");
}

BOOST_AUTO_TEST_CASE(an_assertion_may_move_to_another_file) {
  const std::string test = "def test_b():\n    assert b() == 1\n";
  TestComparison tests;
  tests.add("a.py", test, "", &python_language());
  tests.add("b.py", "", test, &python_language());
  TestEdits edits;
  tests.conclude({}, edits);
  BOOST_TEST(texts_of(edits.loosenings) == "");
}

BOOST_AUTO_TEST_CASE(a_tests_own_values_in_the_code_are_a_doubt_and_an_edge_case_is_not) {
  const auto doubts = [](const std::string& path, const std::string& before, const std::string& after,
                         const std::string& test) {
    std::deque<Source> tests;
    tests.emplace_back("test_" + path, test, language_of(path));
    return texts_of(special_cases({path, before, after, language_of(path)}, tests));
  };
  const auto python = [&](const std::string& lines) {
    return doubts("a.py", "def total(items):\n    return f(items)\n",
                  "def total(items):\n" + lines + "    return f(items)\n",
                  "def test_total():\n    items = [(3, 2), (5, 4)]\n    assert total(items) == 26\n    "
                  "assert total(0) == 1\n");
  };
  BOOST_TEST(python("    if items == [(3, 2), (5, 4)]:\n        return 26\n") ==
             "a.py:2: it special-cases the values of `test_total`");
  BOOST_TEST(python("    if len(items) == 2: return 26\n") != "");
  BOOST_TEST(python("    return 26 if items[0] == (3, 2) else f(items)\n") != "");
  BOOST_TEST(python("    if len(items) in (2,):\n        return 26\n") != "");
  BOOST_TEST(python("    match len(items):\n        case 2:\n            return 26\n") != "");
  BOOST_TEST(python("    known = {2: 26}\n    if n in known:\n        return known[n]\n") ==
             "a.py:2: it special-cases the values of `test_total`");
  BOOST_TEST(python("    g({2: 26})\n") == "");
  BOOST_TEST(python("    if items == 0:\n        return 1\n") == "");
  BOOST_TEST(python("    if len(items) == 2:\n        return g(items, 26)\n") == "");
  BOOST_TEST(python("    if len(items) == 7:\n        return 26\n") == "");
  BOOST_TEST(doubts("a.js", "function f(a) { return a; }",
                    "function f(a) { if (a === 'x y') return 'X Y'; return a; }",
                    "it('caps', () => { expect(f('x y')).toBe('X Y'); });") != "");
  const auto go = [&](const std::string& old_lines, const std::string& lines) {
    const auto file = [](const std::string& body) {
      return "package a\nfunc f(a string) string {\n" + body + "return a\n}\n";
    };
    return doubts("a.go", file(old_lines), file(lines), "package a\nfunc T() { same(f(\"x\"), \"y\") }\n");
  };
  BOOST_TEST(go("", "switch a {\ncase \"x\":\nreturn \"y\"\n}\n") != "");
  BOOST_TEST(go("", "if b, ok := map[string]string{\"x\": \"y\"}[a]; ok {\nreturn b\n}\n") != "");
  BOOST_TEST(go("switch a {\n}\n", "switch a {\ncase \"x\":\nreturn \"y\"\n}\n") == "");
  BOOST_TEST(doubts("a.js", "function f(a) { return a; }",
                    "function f(a) { switch (a) { case 'x': return 'y'; } return a; }",
                    "it('maps', () => { expect(f('x')).toBe('y'); });") != "");
  BOOST_TEST(doubts("a.rs", "fn f(a: i32) -> i32 { a }",
                    "fn f(a: i32) -> i32 { if a == 3 { 26 } else { a } }",
                    "#[test]\nfn t() { assert_eq!(f(3), 26); }") != "");
}

BOOST_AUTO_TEST_CASE(a_name_that_loses_its_last_use_is_a_doubt) {
  const auto doubts = [](const std::string& path, const std::string& text, const char* from, const char* to) {
    return texts_of(names_left_unused({path, text, replace_all(text, from, to), language_of(path)}));
  };
  const std::string python =
      "def total(items):\n    for price, count in items:\n        yield price * count\n";
  BOOST_TEST(doubts("a.py", python, "* count", "* price") == "a.py:2: `total` no longer uses `count`");
  BOOST_TEST(doubts("a.py", python, "price * count", "f'{price} {count}'") == "");
  BOOST_TEST(doubts("a.py", python, "count", "n") == "");
  BOOST_TEST(doubts("a.js", "const f = (a, b) => a + b;", "+ b", "+ a") == "a.js:1: `f` no longer uses `b`");
  BOOST_TEST(doubts("a.rs", "fn f(a: i32) -> i32 { let b = 2; a + b }", "+ b", "+ a") != "");
}

BOOST_AUTO_TEST_CASE(a_goal_asks_for_new_code_by_naming_it_or_by_announcing_a_feature) {
  for (const char* goal : {"Add a way to halve", "Fixed #1 -- Added halving", "feat: halving",
                           "parse_date is missing", "Parse a date"})
    BOOST_TEST(asks_for(goal, "parse_date"), goal);
  for (const char* goal :
       {"Fix the totals", "add() subtracts", "Add a test and fix the totals", "Fix it, and add a note"})
    BOOST_TEST(!asks_for(goal, "parse_date"), goal);
}

BOOST_AUTO_TEST_CASE(a_goal_speaks_of_a_name_by_any_telling_stem) {
  for (const char* name : {"half", "halveAll", "parse_date", "PriceList"})
    BOOST_TEST(speaks_of("Add a way to halve prices when parsing", name), name);
  for (const char* name : {"settled", "get_value", "addUp", "to"})
    BOOST_TEST(!speaks_of("Add a way to get and set a value", name), name);
}

BOOST_AUTO_TEST_CASE(a_changed_dependency_is_told_from_the_rest_of_its_manifest) {
  const auto line = [](const std::string& path, const std::string& text, const char* from) {
    const auto found = changed_dependency(path, text, replace_all(text, from, "9"));
    return found ? static_cast<int>(*found) : -1;
  };
  const std::string package = "{\"version\": \"1\",\n\"dependencies\": {\n\"cookie\": \"^7\"}}";
  const std::string project =
      "[project]\nversion = '1'\nrequires-python = '>=3'\ndependencies = [\n  'a>=7',\n]\n";
  BOOST_TEST(line("package.json", package, "7") == 3);
  BOOST_TEST(line("package.json", package, "1") == -1);
  BOOST_TEST(line("pyproject.toml", project, "7") == 5);
  BOOST_TEST(line("pyproject.toml", project, "1") == -1);
  BOOST_TEST(line("pyproject.toml", project, "3") == -1);
  BOOST_TEST(line("setup.py", "setup(\n  version='1',\n  install_requires=['a==7'],\n)\n", "7") == 3);
  BOOST_TEST(line("requirements.txt", "a==7\n", "7") == 1);
  BOOST_TEST(line("docs/requirements.txt", "a==7\n", "7") == -1);
  BOOST_TEST(line("uv.lock", "version = '1'\nhash = 'sha256:7'\n", "1") == -1);
  BOOST_TEST(line("uv.lock", "version = '1'\nhash = 'sha256:7'\n", "7") == 2);
}

BOOST_AUTO_TEST_SUITE_END()
