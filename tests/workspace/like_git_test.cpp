/// The worktree and the commit are what git would make.

#include <boost/test/unit_test.hpp>
#include <random>

#include "tests/support.hpp"
#include "tests/workspace/fixture.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

struct LikeGit : UserRepo {
  static std::string enter(const Worktree& worktree) {
    return "cd " + shell_quote(worktree.path().string()) + ";";
  }

  std::string listing(const std::string& prefix) const {
    return sh(prefix + "find . -name .git -prune -o -type f -exec sha1sum {} + | sort");
  }

  /// Runs a script in a worktree and in a fresh checkout, and compares what is made of it and back.
  void compare(const std::string& script) const {
    Worktree worktree(mirror(), import_start(checkout(), mirror(), "HEAD").commit);
    const std::string fresh =
        "git clean -qffdx; git ls-files -z | xargs -0 rm -f; rm .git/index; git reset -q --hard;";
    BOOST_TEST(listing(enter(worktree)) == listing(fresh));
    sh(enter(worktree) + script);
    const std::string made = worktree.snapshot("Attempt");
    const std::string tree =
        sh("(" + script +
           "); (git add -A; git commit -q --allow-empty -m Own) 2>/dev/null; git rev-parse HEAD^{tree}");
    BOOST_TEST(mirror().tree_of(made) == tree);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(like_git, LikeGit)

BOOST_AUTO_TEST_CASE(files_have_their_working_tree_encoding) {
  sh("echo '*.rc text working-tree-encoding=UTF-16 eol=crlf' > .gitattributes; printf 'é\\r\\n' | iconv -f "
     "UTF-8 -t UTF-16 > a.rc");
  commit({});
  compare("printf 'ü\\r\\n' | iconv -f UTF-8 -t UTF-16 | tee a.rc > b.rc");
  compare("true");
}

BOOST_AUTO_TEST_CASE(a_file_that_git_would_refuse_is_put_back_with_gits_reason) {
  sh("echo '*.rc working-tree-encoding=UTF-16' > .gitattributes; echo a | iconv -t UTF-16 > a.rc");
  commit({});
  Worktree worktree(mirror(), start().commit);
  worktree.files().write("a.rc", "no mark!");
  BOOST_TEST(worktree.snapshot("Attempt") == start().commit);
  BOOST_TEST(worktree.refusals().at(0).find("BOM is required") != std::string::npos);
  BOOST_TEST(*worktree.files().read("a.rc") == read_file(root / "a.rc"));
}

BOOST_AUTO_TEST_CASE(ignore_rules_are_read_as_git_reads_them) {
  commit({{".gitignore", "*.txt\n"}, {"sub/.gitignore", "!keep.txt\n"}});
  compare("touch sub/keep.txt sub/other.txt keep.txt ':odd' ':(top)x.txt'");
  constexpr std::array kRules{"*.txt", "!a.txt", "d/", "!d/", "/a.txt", "d/*", "!d/e/",
                              "**/e",  "!*.txt", "*",  "!*/", "d/**/b", "[ab]"};
  std::mt19937 random(1);
  for (int round = 0; round < 6; ++round) {
    sh("git rm -rq .; git clean -qffdx");
    for (const char* folder : {".", "d", "d/e"}) {
      std::string rules;
      for (int line = 0; line < 3; ++line) rules += fmt::format("{}\n", kRules.at(random() % kRules.size()));
      write_file(root / folder / ".gitignore", rules);
    }
    sh("git add -f .; git commit -qm Rules");
    compare("for d in . d d/e d/d e; do mkdir -p $d; touch $d/a.txt $d/c.txt $d/b; done");
  }
}

BOOST_AUTO_TEST_CASE(line_endings_and_ids_follow_every_source_of_settings) {
  const std::string files =
      R"(printf 'a\n$Id$ $Id$\n' > lf$n; printf 'a\r\nb\r\n' > crlf$n; printf 'a\r\nb\n' > mixed$n; printf 'a\0\r\n' > binary$n; printf 'a\rb\n' > cr$n)";
  int round = 0;
  for (const char* setting :
       {"git config core.autocrlf input", "git config core.autocrlf yes",
        "git config core.autocrlf false; git config core.eol crlf; echo '* text=auto' > .git/info/attributes",
        "rm .git/info/attributes; mkdir -p ~/.config/git; echo '* ident' > ~/.config/git/attributes",
        "echo '* -ident text=auto eol=lf' > .gitattributes", "echo '* -ident -text' > .gitattributes"}) {
    BOOST_TEST_CONTEXT(setting) {
      sh(fmt::format("{}; touch first; git add first .; git commit -q --allow-empty -m Set", setting));
      compare(fmt::format("n={}; {}", ++round, files));
      compare("true");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_commit_that_changes_the_attributes_is_checked_out_afresh) {
  commit({{"a.bat", "a\n"}});
  Worktree worktree(mirror(), start().commit);
  worktree.files().write(".gitattributes", "*.bat eol=crlf\n");
  worktree.reset(worktree.snapshot("Attempt"));
  BOOST_TEST(*worktree.files().read("a.bat") == "a\r\n");
}

BOOST_AUTO_TEST_CASE(a_tracked_folder_is_no_litter_whatever_its_name) {
  commit({{"test/node_modules/a/index.js", "1"}});
  compare("mkdir test/node_modules/b; echo 2 > test/node_modules/b/index.js");
}

BOOST_AUTO_TEST_CASE(a_changed_file_goes_through_the_users_clean_filter) {
  sh("git config filter.hide.clean 'tr a-z n-za-m'; git config filter.hide.smudge 'tr a-z n-za-m'");
  const std::string base = commit({{".gitattributes", "*.secret filter=hide\n"}, {"old.secret", "old"}});
  Worktree worktree(mirror(), start().commit);
  worktree.files().write("new.secret", "plain");
  worktree.files().write("other", "plain");
  const std::string tree = apply_clean_filters(checkout(), mirror(), base, worktree.snapshot("Attempt"));
  BOOST_TEST(*mirror().read(tree, "new.secret") == "cynva");
  BOOST_TEST(*mirror().read(tree, "old.secret") == "byq");
  BOOST_TEST(*mirror().read(tree, "other") == "plain");
}

BOOST_AUTO_TEST_CASE(a_push_uploads_new_lfs_content) {
  sh("git lfs install --local --skip-repo; git lfs track '*.bin'; git init -q --bare ../remote.git;"
     "git remote add origin file://$HOME/remote.git");
  commit({});
  Worktree worktree(mirror(), start().commit);
  worktree.files().write("new.bin", "big");
  push_branch(checkout(), mirror(), worktree.snapshot("Attempt"), "fix");
  BOOST_TEST(sh("cat ../remote.git/lfs/objects/*/*/*") == "big");
}

BOOST_AUTO_TEST_CASE(a_base_is_never_tested_with_another_version_of_a_submodule) {
  sh("git init -q ../lib; git -C ../lib commit -q --allow-empty -m One; git submodule -q add ../lib lib");
  const std::string old = commit({});
  sh("git -C lib commit -q --allow-empty -m Two");
  commit({});
  BOOST_TEST(error_of([&] {
               import_start(checkout(), mirror(), old);
             }).starts_with("the base needs the submodule lib at"));
  sh("git -C lib checkout -q HEAD^");
  BOOST_TEST(import_start(checkout(), mirror(), old).commit == old);
}

BOOST_AUTO_TEST_CASE(the_author_is_the_one_that_git_would_name) {
  commit({{"a", "0"}});
  const auto author_of = [this](const std::string& commit) {
    return sh(fmt::format("git --git-dir {} log -1 --format='%an|%ae' {}",
                          shell_quote(mirror().path().string()), commit));
  };
  sh("git config user.name 'Pat <3 Lee'; git config user.email '<pat@example.com>'; echo 1 > a");
  BOOST_TEST(author_of(start().commit) == "Pat 3 Lee|pat@example.com");
  env["GIT_AUTHOR_NAME"] = "<>";
  sh("git config author.email work@example.com");
  BOOST_TEST(author_of(start().commit) == "Helix|work@example.com");
}

BOOST_AUTO_TEST_CASE(two_thousand_dependency_folders_are_all_seen_and_none_is_committed) {
  for (int number = 0; number < 2000; ++number) write_file(root / fmt::format("p/{}/index.js", number), "");
  commit({});
  for (int number = 0; number < 2000; ++number)
    write_file(root / fmt::format("p/{}/node_modules/x", number), "x");
  Workbench bench(*this);
  BOOST_TEST(bench.sh("cat p/*/node_modules/x | wc -c; echo y > p/0/node_modules/x") == "2000");
  BOOST_TEST(bench.worktree.snapshot("Attempt") == bench.start.commit);
  BOOST_TEST(read_file(root / "p/0/node_modules/x") == "x");
}

BOOST_AUTO_TEST_SUITE_END()
