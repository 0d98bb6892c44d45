#include <array>
#include <boost/test/unit_test.hpp>
#include <future>
#include <random>

#include "tests/support.hpp"
#include "tests/workspace/fixture.hpp"
#include "workspace/git/gc.hpp"
#include "workspace/git/layout.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

/// Commands that turn files into folders, links and each other, among a few names that sort awkwardly.
std::string random_edits(std::mt19937& random) {
  constexpr std::array kNames{"a", "a.b", "a-", "é f"};
  constexpr std::array kEdits{
      "rm -rf {0}; echo {1} > {0}", "echo {1} >> {0}",      "rm -rf {0}", "chmod +x {0}",
      "rm -rf {0}; ln -s x{1} {0}", "rm -rf {0}; mkdir {0}"};
  std::string script = "set +e; exec 2>/dev/null;";
  for (int edit = 0; edit < 8; ++edit) {
    fs::path path = ".";
    for (auto depth = random() % 3 + 1; depth > 0; --depth) path /= kNames[random() % kNames.size()];
    script += fmt::format("mkdir -p {};", shell_quote(path.parent_path().string()));
    script += fmt::format(fmt::runtime(kEdits[random() % kEdits.size()]), shell_quote(path.string()),
                          random() % 3) +
              ";";
  }
  return script + "true";
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(worktrees, UserRepo)

BOOST_AUTO_TEST_CASE(a_binary_file_is_checked_out_byte_for_byte) {
  const std::string bytes("\x89PNG\r\n\0\n\xff", 9);
  commit({{".gitattributes", "* text=auto eol=crlf\n"}, {"logo.png", bytes}});
  BOOST_TEST(read_file(Worktree(mirror(), start().commit).path() / "logo.png") == bytes);
}

BOOST_AUTO_TEST_CASE(snapshots_and_resets_agree_with_git_whatever_is_done_to_the_files) {
  commit({{"a/a", "0"}});
  std::vector commits{start().commit};
  Worktree worktree(mirror(), commits[0]);
  const std::string enter =
      "export GIT_DIR=$PWD/.git GIT_WORK_TREE=.; cd " + shell_quote(worktree.path().string()) + ";";
  const auto tree_by_git = [&] { return sh(enter + "rm -f \"$GIT_DIR/index\"; git add -A; git write-tree"); };
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    sh(enter + random_edits(random));
    if (round % 3 != 0) {
      commits.push_back(worktree.snapshot("Attempt"));
      BOOST_REQUIRE_EQUAL(mirror().tree_of(commits.back()), tree_by_git());
    }
    if (round % 3 != 1) {
      worktree.reset(commits[random() % commits.size()]);
      BOOST_REQUIRE_EQUAL(mirror().tree_of(worktree.head()), tree_by_git());
      BOOST_TEST(sh(enter + "find . -mindepth 1 -type d -empty") == "");
    }
  }
}

BOOST_AUTO_TEST_CASE(litter_is_not_committed_and_nothing_survives_a_reset) {
  commit({{"src/a.py", "1"}, {".gitignore", "*.log\n"}});
  const std::string base = start().commit;
  Worktree worktree(mirror(), base);
  const std::string enter = "cd " + shell_quote(worktree.path().string()) + ";";
  sh(enter +
     "mkdir -p src/__pycache__ src/.git out new/.git locked; mkfifo pipe new/.gitignore src/.gitignore;"
     "ln -s ../pipe new/.gitattributes; touch a.log src/__pycache__/a.pyc src/.git/x out/CMakeCache.txt "
     "new/.git/x new/kept; chmod 0 locked");
  const auto changes = mirror().changes(base, worktree.snapshot("Attempt"));
  BOOST_REQUIRE_EQUAL(changes.size(), 1U);
  BOOST_TEST(changes[0].path == "new/kept");
  worktree.reset(base);
  BOOST_TEST(sh(enter + "find . | LC_ALL=C sort | xargs") == ". ./.gitignore ./src ./src/a.py");
}

BOOST_AUTO_TEST_CASE(an_edit_that_keeps_the_size_and_the_time_is_noticed) {
  commit({{"a", "0"}});
  const std::string base = start().commit;
  Worktree worktree(mirror(), base);
  for (int round = 0; round < 20; ++round) {
    const auto written = fs::last_write_time(worktree.path() / "a");
    worktree.files().write("a", "1");
    fs::last_write_time(worktree.path() / "a", written);
    worktree.reset(base);
    BOOST_REQUIRE_EQUAL(*worktree.files().read("a"), "0");
  }
}

BOOST_AUTO_TEST_CASE(what_a_crash_leaves_is_mended) {
  commit({{"a", "0"}, {"b", "0"}});
  const std::string base = start().commit;
  const fs::path tree = Worktree(mirror(), base).path();
  write_file(tree / "a", "half");
  write_file(tree.parent_path() / layout::kIndex, "torn");
  write_file((tree.parent_path() / layout::kIndex).string() + ".lock", "");
  write_file(mirror().path() / "refs/helix/run/attempt-1.lock", "");
  const Worktree again(mirror(), base);
  BOOST_TEST(again.path() == tree);
  BOOST_TEST(*again.files().read("a") == "0");
  mirror().keep("run/attempt-1", base);
  BOOST_TEST(*mirror().kept("run/attempt-1") == base);
}

BOOST_AUTO_TEST_CASE(concurrent_missions_share_a_mirror_and_not_their_files) {
  commit({{"a", "0"}});
  sh("echo draft > notes");
  std::vector<std::future<std::string>> missions;
  for (const std::string name : {"one", "two", "three", "four"}) {
    missions.push_back(std::async(std::launch::async, [this, name] {
      Worktree worktree(mirror(), start().commit);
      worktree.files().write("a", name);
      mirror().keep(name, worktree.snapshot("Attempt"));
      deliver_branch(checkout(), mirror(), *mirror().kept(name), name);
      return std::string(name);
    }));
  }
  for (auto& mission : missions) {
    const std::string name = mission.get();
    BOOST_TEST(sh("git show " + name + ":a") == name);
  }
}

BOOST_AUTO_TEST_CASE(collecting_garbage_spares_kept_work_and_busy_worktrees) {
  commit({{"a", "0"}});
  const std::string base = start().commit;
  const Worktree busy(mirror(), base);
  for (const std::string run : {"kept", "dropped"}) {
    Worktree idle(mirror(), base);
    idle.files().write("new", run);
    mirror().keep(run + "/attempt-1", idle.snapshot("Failed attempt"));
  }
  const std::string dropped = *mirror().kept("dropped/attempt-1");
  write_file(data / "scratch/crashed/x", "");
  sh("find " + shell_quote((mirror().path() / layout::kPins).string()) + " -exec touch -d 2001-01-01 {} +");
  BOOST_TEST(collect_garbage(data, {"dropped"}).worktrees == 1);
  BOOST_TEST(*busy.files().read("a") == "0");
  BOOST_TEST(*Worktree(mirror(), *mirror().kept("kept/attempt-1")).files().read("new") == "kept");
  BOOST_TEST(!error_of([&] { mirror().tree_of(dropped); }).empty());
  BOOST_TEST(!fs::exists(data / "scratch/crashed"));
}

BOOST_AUTO_TEST_CASE(a_mirror_outlives_its_repository_only_while_it_keeps_work) {
  commit({{"a", "0"}});
  const std::string base = start().commit;
  BOOST_TEST(collect_garbage(data).mirrors == 0);
  mirror().keep("run/start", base);
  fs::remove_all(root);
  BOOST_TEST(collect_garbage(data).mirrors == 0);
  BOOST_TEST(collect_garbage(data, {"run"}).mirrors == 1);
  BOOST_TEST(Mirror::all(data).empty());
}

BOOST_AUTO_TEST_SUITE_END()
