#include <boost/test/unit_test.hpp>

#include "tests/support.hpp"
#include "tests/workspace/fixture.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

struct GitFixture : UserRepo {
  /// What an attempt that runs `script` on `from` commits.
  std::string attempt_on(const std::string& from, const std::string& script) const {
    Worktree worktree(mirror(), from);
    sh("cd " + shell_quote(worktree.path().string()) + "; " + script);
    return worktree.snapshot("Fix it");
  }

  std::string changed(const std::string& from, const std::string& to) const {
    std::string paths;
    for (const FileChange& change : mirror().changes(from, to))
      paths += fmt::format("{} {};", name_of(change.kind), change.path);
    return paths;
  }

  /// Makes a clone the checkout under test.
  void use_clone(const std::string& options) {
    sh("git config uploadpack.allowFilter true; git clone -q " + options + " \"file://$PWD\" ../clone");
    root = home / "clone";
  }

  /// A whole mission, from the checkout as it is to a branch that git finds sound.
  void check_round_trip() const {
    const std::string before = digest();
    const Start begun = start();
    const std::string result = attempt_on(begun.commit, "echo fixed >> src/a.txt");
    BOOST_TEST(digest() == before);
    BOOST_TEST(changed(begun.base, result) == "modified src/a.txt;");
    deliver_branch(checkout(), mirror(), result, "helix/fix");
    BOOST_TEST(sh("git fsck --no-dangling; git show helix/fix:src/a.txt") == "two\nfixed");
  }

  void commit_twice() const {
    commit({{"src/a.txt", "one\n"}, {"docs/b.txt", "b\n"}});
    commit({{"src/a.txt", "two\n"}});
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(repositories, GitFixture)

BOOST_AUTO_TEST_CASE(what_is_no_usable_checkout_is_refused_in_one_line) {
  const auto refusal = [this](const fs::path& path) { return error_of([&] { Checkout(path, env); }); };
  BOOST_TEST(refusal(home / "absent").ends_with("absent is not a folder"));
  BOOST_TEST(refusal(home).ends_with("is not a git repository, nor inside one"));
  BOOST_TEST(refusal(root).ends_with("has no commits yet; make one first"));
  sh("git init -q --bare ../bare; git init -q --object-format=sha256 ../sha; git -C ../sha commit -qm A "
     "--allow-empty");
  BOOST_TEST(refusal(home / "bare").ends_with("must be run in a work tree"));
  BOOST_TEST(refusal(home / "sha").ends_with("which libgit2 cannot read"));
  commit({});
  for (const std::string base : {"nowhere", "--all", "^HEAD", "HEAD..HEAD"}) {
    BOOST_TEST(error_of([&] {
                 import_start(checkout(), mirror(), base);
               }).starts_with("'" + base + "' names no commit"));
  }
  sh("mkdir ../bin; printf '#!/bin/sh\\nprintf /' > ../bin/git; chmod +x ../bin/git");
  env["PATH"] = home / "bin";
  BOOST_TEST(refusal(root).starts_with("git did not say where the repository of"));
}

BOOST_AUTO_TEST_CASE(uncommitted_work_is_seen_left_alone_and_kept_out_of_the_result) {
  const std::string base = commit(
      {{"staged", "0\n"}, {"edited", "0\n"}, {"removed", "0\n"}, {"bug", "0\n"}, {".gitignore", "*.log\n"}});
  sh("echo 1 > staged; git add staged; echo 1 > edited; rm removed; echo 1 > 'new é'; echo 1 > a.log;"
     "mkdir __pycache__ env; touch __pycache__/a.pyc env/pyvenv.cfg; git init -q nested; touch nested/x");
  data = root / "data";
  write_file(data / "server.json", "token");
  const std::string state = "git stash list; sha1sum .git/index staged edited; find .git -type f | sort";
  const std::string before = sh(state);
  const Start begun = start();
  BOOST_TEST(begun.base == base);
  BOOST_TEST(changed(base, begun.commit) == "modified edited;added new é;deleted removed;modified staged;");
  BOOST_TEST(mirror().history(begun.commit, 1)[0].subject.starts_with("Uncommitted work"));

  const Merged result = mirror().replay(begun.commit, attempt_on(begun.commit, "echo 1 > bug"), base, "Fix");
  BOOST_TEST(changed(base, result.commit) == "modified bug;");
  BOOST_TEST(sh(state) == before);
  deliver_branch(checkout(), mirror(), result.commit, "helix/fix");
  BOOST_TEST(sh("git log --format='%s %an' helix/fix") == "Fix Test\nChange Test");
  BOOST_TEST(
      mirror().replay(begun.commit, attempt_on(begun.commit, "echo 2 > edited"), base, "Fix").conflicts ==
      std::vector<std::string>{"edited"});
}

BOOST_AUTO_TEST_CASE(the_base_can_be_chosen_and_names_its_branch) {
  const std::string first = commit({{"a", "1"}});
  sh("git branch -m develop");
  use_clone("");
  sh("git checkout -q -b work origin/develop");
  const std::string ahead = commit({{"a", "2"}});
  BOOST_TEST(start().commit == ahead);
  BOOST_TEST(start().branch == "develop");
  sh("echo dirty > a");
  const Start chosen = import_start(checkout(), mirror(), "origin/develop");
  BOOST_TEST(chosen.commit == first);
  BOOST_TEST(chosen.branch == "develop");
  sh("git checkout -q --detach");
  BOOST_TEST(start().branch == "");
}

BOOST_AUTO_TEST_CASE(a_subfolder_of_a_detached_linked_worktree_works) {
  commit_twice();
  sh("git worktree add -q --detach ../linked");
  root = home / "linked";
  BOOST_TEST(Checkout(root / "src", env).subfolder() == "src");
  BOOST_TEST(Checkout(root / "src", env).root() == root);
  check_round_trip();
}

BOOST_AUTO_TEST_CASE(a_shallow_clone_works_and_can_be_deepened) {
  commit_twice();
  use_clone("--depth 1");
  check_round_trip();
  BOOST_TEST(mirror().history(start().base, 9).size() == 1U);
  BOOST_TEST(Workbench(*this).sh("git log --format=%s") == "Change");
  sh("git fetch -q --unshallow");
  BOOST_TEST(*mirror().read(import_start(checkout(), mirror(), "HEAD~1").commit, "src/a.txt") == "one\n");
}

BOOST_AUTO_TEST_CASE(a_sparse_partial_clone_works) {
  commit_twice();
  use_clone("--filter=blob:none --sparse");
  sh("git sparse-checkout set --sparse-index src");
  check_round_trip();
  BOOST_TEST(*mirror().read(start().commit, "docs/b.txt") == "b\n");
}

BOOST_AUTO_TEST_CASE(a_treeless_clone_works) {
  commit_twice();
  use_clone("--filter=tree:0");
  check_round_trip();
}

BOOST_AUTO_TEST_CASE(a_split_index_and_autocrlf_work) {
  commit_twice();
  use_clone("-c core.autocrlf=true -c core.splitIndex=true");
  sh("touch src/a.txt");
  check_round_trip();
}

BOOST_AUTO_TEST_CASE(line_endings_follow_the_attributes_and_are_never_rewritten) {
  commit({{"old.txt", "a\r\nb\r\n"}});
  write_file(root / ".gitattributes", "* text=auto\n*.bat eol=crlf\n");
  const std::string base = commit({{"run.bat", "a\r\n"}});
  const std::string result =
      attempt_on(start().commit, "grep -q $'\\r' run.bat; printf 'c\\r\\n' | tee -a run.bat old.txt");
  BOOST_TEST(*mirror().read(result, "run.bat") == "a\nc\n");
  BOOST_TEST(*mirror().read(result, "old.txt") == "a\r\nb\r\nc\r\n");
  BOOST_TEST(mirror().changes(base, result)[0].lines_added == 1);
}

BOOST_AUTO_TEST_CASE(large_files_have_their_content_and_are_committed_as_pointers) {
  sh("git lfs install --local --skip-repo; git lfs track '*.bin'");
  commit({{"data.bin", "big"}});
  const std::string result =
      attempt_on(start().commit, "test $(cat data.bin) = big; printf bigger > data.bin");
  BOOST_TEST(mirror().read(result, "data.bin")->starts_with("version https://git-lfs"));
  deliver_branch(checkout(), mirror(), result, "helix/fix");
  BOOST_TEST(sh("git checkout -q helix/fix; git status --short; cat data.bin") == "bigger");
}

BOOST_AUTO_TEST_CASE(delivering_can_be_repeated_and_never_moves_a_branch) {
  const std::string base = commit({{"a", "1"}});
  sh("printf '#!/bin/sh\\nexit 1' > .git/hooks/reference-transaction; chmod +x "
     ".git/hooks/reference-transaction");
  const std::string result = attempt_on(start().commit, "echo 2 > a");
  deliver_branch(checkout(), mirror(), result, "helix/fix");
  const std::string delivered = digest();
  deliver_branch(checkout(), mirror(), result, "helix/fix");
  BOOST_TEST(error_of([&] {
               deliver_branch(checkout(), mirror(), result, "main");
             }).starts_with("the branch main already"));
  BOOST_TEST(digest() == delivered);
  BOOST_TEST(sh("git rev-parse main") == base);
}

BOOST_AUTO_TEST_CASE(apply_merges_with_later_edits_and_leaves_the_index) {
  commit({{"a", "1\n2\n3\n4\n5\n6\n"}, {"gone", "x"}, {"tool", "x"}});
  sh("echo draft > notes");
  const std::string from = start().commit;
  const std::string to = attempt_on(
      from, "sed -i s/1/one/ a; rm gone; mkdir gone; echo new > gone/new; chmod +x tool; echo more >> notes");
  sh("sed -i s/6/six/ a; git add a");
  const std::string index = read_file(root / ".git/index");
  BOOST_TEST(apply_change(checkout(), mirror(), from, to).changed.size() == 5U);
  BOOST_TEST(sh("test -x tool; cat a gone/new notes | xargs") == "one 2 3 4 5 six new draft more");
  BOOST_TEST((read_file(root / ".git/index") == index));
  const Applied again = apply_change(checkout(), mirror(), from, to);
  BOOST_TEST((again.changed.empty() && again.conflicts.empty()));
}

BOOST_AUTO_TEST_CASE(apply_reaches_files_outside_a_sparse_checkout) {
  commit_twice();
  sh("git sparse-checkout set --sparse-index src");
  const std::string from = start().commit;
  apply_change(checkout(), mirror(), from, attempt_on(from, "echo new | tee docs/b.txt docs/c.txt"));
  BOOST_TEST(sh("cat docs/*; git status --short") == "new\nnew\n M docs/b.txt\n?? docs/c.txt");
}

BOOST_AUTO_TEST_CASE(apply_writes_nothing_if_anything_is_in_the_way) {
  commit({{"a", "1\n"}, {"b", "1\n"}});
  const std::string from = start().commit;
  const std::string to = attempt_on(from, "echo 2 | tee a b local");
  for (const auto& [script, conflict] :
       {std::pair{"echo mine > a", "a"},
        {"git checkout -q a; echo local > .git/info/exclude; echo mine > local", "local"}}) {
    sh(script);
    const std::string before = digest();
    BOOST_TEST(apply_change(checkout(), mirror(), from, to).conflicts == std::vector<std::string>{conflict});
    BOOST_TEST(digest() == before);
  }
}

BOOST_AUTO_TEST_CASE(a_push_reaches_the_remote_and_leaves_the_checkout_alone) {
  commit({{"a", "1"}});
  const std::string result = attempt_on(start().commit, "echo 2 > a");
  const auto push = [&](const std::string& id) {
    return error_of([&] { push_branch(checkout(), mirror(), id, "helix/fix"); });
  };
  BOOST_TEST(push(result).ends_with("has no remote to push to"));
  sh("git init -q --bare ../remote; git remote add upstream ../remote");
  const std::string before = digest();
  BOOST_TEST(push(result) + push(result) == "");
  BOOST_TEST(sh("git -C ../remote show helix/fix:a") == "2");
  BOOST_TEST(push(attempt_on(start().commit, "echo 3 > a")).find("rejected") != std::string::npos);
  BOOST_TEST(digest() == before);
  sh("git remote set-url upstream https://me:SECRET@example.com/a/b.git");
  BOOST_TEST(checkout().remote_url() == "https://example.com/a/b.git");
}

BOOST_AUTO_TEST_CASE(a_graft_takes_chosen_paths_from_another_commit) {
  commit({{"src/a", "0"}, {"tests/a", "0"}, {"tests/b", "0"}});
  const std::string base = start().commit;
  const std::string result =
      attempt_on(base, "rm tests/b; mkdir tests/b; echo 1 | tee src/a tests/a tests/b/c tests/new");
  const auto is_test = [](const std::string& path) { return path.starts_with("tests/"); };
  BOOST_TEST(changed(base, mirror().graft(result, base, is_test)) == "modified src/a;");
  BOOST_TEST(mirror().graft(base, base, is_test) == base);
}

BOOST_AUTO_TEST_CASE(a_diff_is_one_that_git_applies) {
  commit({{"a b é", "1\n"}, {"link", "x"}});
  const std::string base = start().commit;
  const std::string result =
      attempt_on(base, "echo 2 > 'a b é'; printf '\\0\\1' > binary; ln -sf binary link");
  write_file(home / "patch", mirror().diff(base, result));
  BOOST_TEST(sh("git apply --index ../patch; git write-tree") == mirror().tree_of(result));
}

BOOST_AUTO_TEST_SUITE_END()
