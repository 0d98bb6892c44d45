#include "workspace/tools/tools.hpp"

#include <array>
#include <boost/test/unit_test.hpp>
#include <random>

#include "tests/workspace/fixture.hpp"
#include "workspace/tools/text_file.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

struct ToolFixture : UserRepo {
  ToolFixture() {
    commit({{"src/a.txt", "one\ntwo\nthree\n"}, {".gitignore", "*.log\n"}});
    write_file(root / "node_modules/dep.js", "two\n");
    bench.emplace(*this);
  }

  std::string call(std::string_view tool, const auto&... arguments) {
    const ToolOutput output = call_tool(bench->sandbox, tool, json_object(arguments...));
    return (output.is_error ? "error: " : "") + output.text;
  }

  const Folder& files() const { return bench->worktree.files(); }

  /// A file's bytes after an edit, or the error.
  std::string edited(std::string_view bytes, std::string_view old, std::string_view replacement) {
    files().write("f", bytes);
    const std::string said = call("edit_file", "path", "f", "old", old, "new", replacement);
    if (said.starts_with("error")) BOOST_TEST(*files().read("f") == bytes);
    return said.starts_with("error") ? said : *files().read("f");
  }

  std::optional<Workbench> bench;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tools, ToolFixture)

BOOST_AUTO_TEST_CASE(reading_says_what_it_leaves_out) {
  BOOST_TEST(call("read_file", "path", (root / "src/a.txt").string()) == "1\tone\n2\ttwo\n3\tthree\n");
  BOOST_TEST(call("read_file", "path", "src/a.txt", "start_line", 2, "end_line", 2) ==
             "2\ttwo\n[lines 2 to 2 of 3]\n");
  BOOST_TEST(call("read_file", "path", "src/a.txt", "start_line", 9).ends_with("the file has lines 1 to 3"));
  bench->sh("seq 100000 > long; head -c 9000 /dev/zero | tee binary | tr '\\0' x > wide; mkfifo pipe");
  const std::string start = call("read_file", "path", "long");
  BOOST_TEST(start.size() <= kMaxToolOutputBytes);
  BOOST_TEST(start.find("of 100000]\n[cut for length; go on with start_line ") != std::string::npos);
  BOOST_TEST(call("read_file", "path", "wide").ends_with("[line cut; it has 9000 bytes]\n"));
  BOOST_TEST(call("read_file", "path", "binary") == "error: binary is a binary file of 9000 bytes");
  BOOST_TEST(call("read_file", "path", "pipe") == "error: pipe is not a regular file");
}

BOOST_AUTO_TEST_CASE(an_edit_keeps_line_endings_tabs_marks_and_encodings) {
  using namespace std::string_literals;
  BOOST_TEST(edited("a\r\n\tb\r\n\tc\r\n", "\tb\n\tc", "\tb\n\tx\n\tc") == "a\r\n\tb\r\n\tx\r\n\tc\r\n");
  BOOST_TEST(edited("a\r\nb\nc\r\nd", "b", "b\nb") == "a\r\nb\nb\nc\r\nd");
  BOOST_TEST(edited("a\r\nd", "d", "d\ne") == "a\r\nd\r\ne");
  BOOST_TEST(edited("\xEF\xBB\xBFone", "one", "two") == "\xEF\xBB\xBFtwo");
  BOOST_TEST(edited("caf\xE9 \xFF", "café", "thé") == "th\xE9 \xFF");
  BOOST_TEST(edited("\xFF\xFEx\0y\0"s, "y", "€") == "\xFF\xFEx\0\xAC\x20"s);
  BOOST_TEST(edited("caf\xE9", "caf", "€").ends_with("beyond Latin-1"));
}

BOOST_AUTO_TEST_CASE(any_text_file_is_written_back_byte_for_byte) {
  constexpr std::array<std::string_view, 9> kPieces{
      "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF", "\r", "\n", "a", "é", "\xD8", {"\0", 1}};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string bytes;
    for (auto count = random() % 6; count > 0; --count) bytes += kPieces[random() % kPieces.size()];
    if (const auto file = TextFile::decode(bytes)) BOOST_TEST(file->encode() == bytes);
  }
}

BOOST_AUTO_TEST_CASE(an_edit_that_is_missing_or_ambiguous_changes_nothing_and_says_why) {
  BOOST_TEST(edited("x\n\tif a:\n\t\tb \n", "    if a:\n        b", "c")
                 .ends_with("Only whitespace differs at line 2 (\\t is a tab, $ the end of a line):\n\\tif "
                            "a:$\n\\t\\tb $\n"));
  BOOST_TEST(
      edited("a\nb\na\n", "a", "c").starts_with("error: `old` occurs more than once, as at lines 1 and 3"));
  call("edit_file", "path", "f", "old", "a", "new", "aa", "all", true);
  BOOST_TEST(*files().read("f") == "aa\nb\naa\n");
  BOOST_TEST(edited("a", "", "b").starts_with("error: `old` is empty"));
}

BOOST_AUTO_TEST_CASE(writing_keeps_a_files_style_and_mode) {
  bench->sh("printf 'a\\r\\n' > run; chmod +x run");
  BOOST_TEST(call("write_file", "path", "run", "content", "b\nc\n") == "Overwrote run (2 lines).");
  BOOST_TEST(bench->sh("test -x run && cat -v run") == "b^M\nc^M");
  BOOST_TEST(call("write_file", "path", "new/deep/é f", "content", "x") == "Created new/deep/é f (1 lines).");
}

BOOST_AUTO_TEST_CASE(no_path_leads_out_of_the_worktree_or_into_git) {
  const fs::path outside = home / "outside";
  write_file(outside / "file", "untouched");
  files().link("absolute", outside);
  files().link("relative", outside.lexically_relative(files().path()));
  files().link("dangling", outside / "new");
  files().link("git", ".git");
  for (const std::string& path : std::vector<std::string>{
           "../index", outside / "file", "absolute/file", "relative/file", "relative/new/x", "dangling",
           "absent/../../x", ".git/config", "git/config", "src/.GIT/x", "node_modules/dep.js"}) {
    BOOST_TEST(call("read_file", "path", path).starts_with("error"), path);
    BOOST_TEST(call("write_file", "path", path, "content", "x").starts_with("error"), path);
  }
  BOOST_TEST(sh("cd ../outside; ls; cat file") == "file\nuntouched");
  files().link("inside", "src/a.txt");
  BOOST_TEST(call("edit_file", "path", "inside", "old", "two", "new", "2") == "Edited src/a.txt at line 2.");
}

BOOST_AUTO_TEST_CASE(searching_finds_new_files_and_counts_what_it_does_not_show) {
  bench->sh("echo two | tee 'é $(x)' a.log; seq 1000 > numbers");
  BOOST_TEST(call("search", "pattern", "tw\\w") == "src/a.txt:2:two\né $(x):1:two\n");
  BOOST_TEST(call("search", "pattern", "two", "path", "é $(x)") == "é $(x):1:two\n");
  BOOST_TEST(call("search", "pattern", "^\\d+$")
                 .ends_with("[200 of 1000 matches; narrow the path or the pattern]\n"));
  BOOST_TEST(call("search", "pattern", "--'; ls").starts_with("No matches"));
  BOOST_TEST(call("search", "pattern", "(").starts_with("error"));
}

BOOST_AUTO_TEST_CASE(the_shell_gives_valid_bounded_text_and_the_status) {
  BOOST_TEST(call("shell", "command", "printf 'a\\377'; exit 2") == "error: a\uFFFD\n[exit status 2]");
  const std::string flood = call("shell", "command", "printf x; yes 😀 | head -n 1000000; echo end");
  BOOST_TEST(flood.size() < kMaxToolOutputBytes + 100);
  BOOST_TEST(flood == valid_utf8(flood));
  BOOST_TEST(flood.ends_with("end\n[exit status 0]"));
  BOOST_TEST(call("shell", "command", "git commit --allow-empty; git log; cat").ends_with("[exit status 0]"));
  BOOST_TEST(call("shell", "command", "sleep 600", "timeout_seconds", 1) ==
             "error: [killed after 1 seconds]");
}

BOOST_AUTO_TEST_CASE(bad_calls_are_answered) {
  BOOST_TEST(call("format_disk") == "error: there is no tool named format_disk");
  for (const ToolSpec& spec : tool_specs()) BOOST_TEST(call(spec.name).ends_with("must be a string"));
}

BOOST_AUTO_TEST_SUITE_END()
