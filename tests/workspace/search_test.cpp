#include "workspace/search/search.hpp"

#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <random>

#include "tests/workspace/fixture.hpp"
#include "workspace/search/candidate.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

constexpr std::string_view kShop = R"(LIMIT = 3


def unrelated(a, b):
    return a * b + 1


def _steps(total, size):
    count = 0
    while total > 0:
        total -= size
        count += 1
    return count


class Shop:
    def boxes(self, items):
        """How many boxes the items need.

        >>> Shop().boxes([1])
        1
        """
        return _steps(len(items), LIMIT)
)";

constexpr std::string_view kShopTests = R"(from shop import Shop


def test_boxes():
    assert [Shop().boxes([0] * n) for n in range(8)] == [0, 1, 1, 1, 2, 2, 2, 3]
)";

std::string with_text(std::string_view text, std::string_view old, std::string_view replacement) {
  return std::string(text).replace(text.find(old), old.size(), replacement);
}

bool is_offered(const std::string& path, const std::string& text, std::size_t line,
                const std::string& wanted) {
  return std::ranges::any_of(mutations_of(Source(path, text, true), line),
                             [&](const CandidatePatch& each) { return trim(each.edits[0].text) == wanted; });
}

struct SearchFixture : UserRepo {
  void commit_shop(std::string_view text) const {
    commit({{"shop.py", std::string(text)}, {"tests/test_shop.py", std::string(kShopTests)}});
  }

  SearchProblem problem() const {
    return {.commit = start().commit,
            .failing_tests = {"tests/test_shop.py::test_boxes"},
            .output = "tests/test_shop.py:5: AssertionError",
            .pytest = pytest};
  }

  /// Searches, and leaves in `change` what that did to the files.
  SearchOutcome search(SearchKind kind, SearchOptions options = {}, const std::stop_token& stop = {}) {
    Workbench bench(*this);
    options.targets_pass = [&](Millis timeout) {
      ++real_trials;
      const std::string script = "PYTHONPATH=tests python3 -c 'import test_shop; test_shop.test_boxes()'";
      return bench.sandbox.run({.script = script, .limits = {timeout}}).ok();
    };
    SearchOutcome outcome = run_search(kind, mirror(), bench.sandbox, problem(), options, stop);
    change = mirror().changes(bench.start.commit, bench.worktree.snapshot("Search"));
    shop = *bench.worktree.files().read("shop.py");
    return outcome;
  }

  std::string pytest = "python3 -m pytest";
  int real_trials = 0;
  std::vector<FileChange> change;
  std::string shop;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(searches, SearchFixture)

BOOST_AUTO_TEST_CASE(each_kind_of_one_token_mistake_has_its_edit) {
  const auto python = [](const std::string& line, const std::string& wanted) {
    BOOST_TEST(is_offered("a.py", "def f(low, high):\n    " + line + "\n", 1, wanted), line);
  };
  python("return low < high", "return low <= high");
  python("return low * high", "return low // high");
  python("return low and high", "return low or high");
  python("if low is None:", "if low is not None:");
  python("if low not in high:", "if low in high:");
  python("return x[low + 1]", "return x[low]");
  python("return range(len(x))", "return range(len(x) + 1)");
  python("return g(low.a, h(1, 2))", "return g(h(1, 2), low.a)");
  python("return low - x[0]", "return x[0] - low");
  python("return low + low", "return low + high");
  python("return min(x)", "return max(x)");
  python("return max(x)", "return sum(x)");
  BOOST_TEST(is_offered("a.go", "func f() {\n\tif a && b {\n", 1, "if a && !b {"));
  BOOST_TEST(is_offered("a.js", "function f() {\n  if (a === 1) {\n", 1, "if (a !== 1) {"));
  BOOST_TEST(is_offered("a.rs", "fn f<'a>(x: &'a str) {\n  for i in 0..n {\n", 1, "for i in 0..=n {"));
}

BOOST_AUTO_TEST_CASE(comments_strings_and_inline_tests_are_left_alone) {
  BOOST_TEST(mutations_of(Source("a.py", "'''\n1 + 1\n'''\n", true), 1).empty());
  BOOST_TEST(mutations_of(Source("a.c", "/*\n1 + 1 */\n", true), 1).empty());
  BOOST_TEST(mutations_of(Source("a.rs", "#[test]\nfn t() { assert!(1 < 2); }\n", true), 1).empty());
}

BOOST_AUTO_TEST_CASE(any_text_can_be_mutated_a_line_at_a_time) {
  const auto pieces = split("def|f|(|)|,|\n|\n| |-|1|0|'|\"\"\"|/*|*/|#|\\|not|in|:|=|{|.|self|é|if|is", '|');
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    std::string text;
    for (auto count = random() % 16; count > 0; --count) text += pieces[random() % pieces.size()];
    const Source source(std::array{"a.py", "a.rs", "a.js"}[round % 3], text, true);
    for (std::size_t line = 0; line < source.lines.size(); ++line) {
      for (const CandidatePatch& each : mutations_of(source, line)) {
        BOOST_REQUIRE(each.edits[0].text != source.lines[line]);
        BOOST_REQUIRE_EQUAL(std::ranges::count(each.edits[0].text, '\n'),
                            std::ranges::count(source.lines[line], '\n'));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(lines_that_the_failing_test_leads_to_come_first) {
  commit_shop(kShop);
  const Suspects suspects = find_suspects(mirror(), problem(), {});
  const std::vector<double>& suspicion = suspects.front().suspicion;
  BOOST_TEST(suspicion[22] > suspicion[9]);
  BOOST_TEST(suspicion[9] > suspicion[4]);
  BOOST_TEST(suspicion[0] > suspicion[4]);
}

BOOST_AUTO_TEST_CASE(a_break_in_the_first_commit_is_mended_after_screening_edits_that_loop) {
  commit_shop(with_text(kShop, "count += 1", "count += 2"));
  BOOST_TEST(bid_search(SearchKind::revert, mirror(), problem()).confidence == 0);
  BOOST_TEST(bid_search(SearchKind::mutate, mirror(), problem()).files ==
             std::vector<std::string>{"shop.py"});
  const SearchOutcome outcome = search(SearchKind::mutate);
  BOOST_TEST(outcome.summary == "shop.py:12: `count += 2` becomes `count += 1`");
  BOOST_TEST(shop == kShop);
  BOOST_TEST(change.size() == 1U);
  BOOST_TEST(outcome.files == std::set<std::string>{"shop.py"});
  BOOST_TEST(real_trials < 6);
}

BOOST_AUTO_TEST_CASE(a_constant_is_mended_though_it_cannot_be_screened) {
  commit_shop(with_text(kShop, "= 3", "= 4"));
  BOOST_TEST(search(SearchKind::mutate).found);
  BOOST_TEST(shop == kShop);
}

BOOST_AUTO_TEST_CASE(the_search_carries_on_past_a_refused_candidate) {
  pytest.clear();
  commit_shop("class Shop:\n    def boxes(self, items):\n        return (len(items) + 2 - 1) // 3 + 0\n");
  commit(
      {{"shop.py", "class Shop:\n    def boxes(self, items):\n        return (len(items) + 2 - 1) // 3\n"}});
  int asked = 0;
  const SearchOutcome second = search(SearchKind::mutate, {.accept = [&asked] { return ++asked == 2; }});
  BOOST_TEST(second.found);
  BOOST_TEST(asked == 2);
  const SearchOutcome first = search(SearchKind::mutate);
  BOOST_TEST(first.candidate != second.candidate);
  BOOST_TEST(search(SearchKind::mutate, {.refused = {first.candidate}}).candidate == second.candidate);
}

BOOST_AUTO_TEST_CASE(an_edit_that_leaves_a_name_unused_is_the_last_resort) {
  const std::string head = "class Shop:\n    def boxes(self, items):\n        size = 3\n        spare = 2\n";
  commit_shop(head + "        extra = 9\n        return (len(items) + extra) // size if spare else 0\n");
  BOOST_TEST(search(SearchKind::mutate).summary.ends_with("+ spare) // size if spare else 0`"));

  commit_shop(head + "        extra = 1\n        return (len(items) + extra) // size if spare else 0\n");
  const SearchOutcome better = search(SearchKind::mutate);
  BOOST_TEST(better.found);
  BOOST_TEST(shop.find("+ spare)") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(revert_undoes_only_the_hunk_at_fault_however_the_file_has_moved) {
  commit_shop(kShop);
  const std::string rest = with_text(with_text(kShop, "a * b + 1", "a * b"), "How many", "The number of");
  commit_shop(with_text(rest, "    count = 0\n", "    count = 0\n    total = total // 2\n"));
  commit_shop("import os\n\n" + read_file(root / "shop.py"));
  BOOST_TEST(bid_search(SearchKind::revert, mirror(), problem()).confidence > 0.3);
  BOOST_TEST(search(SearchKind::revert).summary.starts_with("shop.py:12: undo a hunk of"));
  BOOST_TEST(shop == "import os\n\n" + rest);
}

BOOST_AUTO_TEST_CASE(revert_undoes_hunks_together_when_none_is_enough) {
  commit_shop(kShop);
  commit_shop(with_text(with_text(kShop, "= 3", "= 30"), "count = 0", "count = 7"));
  BOOST_TEST(search(SearchKind::revert).summary.starts_with("undo the changes of"));
  BOOST_TEST(shop == kShop);
}

BOOST_AUTO_TEST_CASE(a_new_test_or_doctest_is_never_undone) {
  commit_shop(kShop);
  commit({{"tests/test_shop.py", with_text(kShopTests, "2, 3]", "2, 9]")},
          {"shop.py", with_text(kShop, "        1\n", "        2\n")}});
  BOOST_TEST(search(SearchKind::revert).summary == "none of its 0 candidates fixes the tests");
}

BOOST_AUTO_TEST_CASE(a_stop_leaves_the_files_as_they_were) {
  pytest.clear();
  commit_shop("class Shop:\n    def boxes(self, items):\n        return (len(items) + 1) // 3\n");
  std::stop_source source;
  const SearchOutcome outcome = search(
      SearchKind::mutate, {.accept = [&source] { return !source.request_stop(); }}, source.get_token());
  BOOST_TEST(outcome.summary.starts_with("time ran out"));
  BOOST_TEST(change.empty());
}

BOOST_AUTO_TEST_SUITE_END()
