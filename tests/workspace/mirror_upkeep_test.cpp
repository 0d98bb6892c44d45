#include <boost/test/unit_test.hpp>
#include <future>
#include <random>

#include "tests/support.hpp"
#include "tests/workspace/fixture.hpp"
#include "workspace/git/gc.hpp"
#include "workspace/git/mending.hpp"

using namespace helix;
using namespace helix::workspace;

namespace {

struct MirrorUpkeep : UserRepo {
  std::string in_mirror(const std::string& command) const {
    return sh("export GIT_DIR=" + shell_quote(mirror().path().string()) + "; " + command);
  }

  /// Is it in any file's bytes or name, or in any object, however it is packed?
  bool has(const std::string& marker) const {
    const std::string folder = shell_quote(data.string());
    return in_mirror(fmt::format("(git cat-file --batch-all-objects --batch; find {0}; "
                                 "find {0} -type f -exec cat {{}} +) | grep -ac {1} || true",
                                 folder, marker)) != "0";
  }

  /// A mission that starts from the checkout, and makes one commit that it does not name and one that it
  /// does.
  std::string work_as(const std::string& run_id, const std::string& text) const {
    const Mirror own = mirror().for_mission(run_id);
    const std::string begun = import_start(checkout(), own, std::nullopt).commit;
    own.keep(run_id + "/start", begun);
    Worktree worktree(own, begun);
    worktree.files().write("draft-" + text, text);
    worktree.files().write("data.bin", text);
    worktree.snapshot(text);
    worktree.files().remove("draft-" + text);
    worktree.files().write("a", text);
    own.keep(run_id + "/attempt-1", own.commit(worktree.snapshot(text), begun, text));
    worktree.files().write("ignored.log", text);
    return *own.kept(run_id + "/attempt-1");
  }

  std::vector<fs::path> files_in(const std::string& part) const {
    std::vector<fs::path> found;
    for (const std::string& file : Folder(mirror().path()).list(part))
      found.push_back(mirror().path() / file);
    return found;
  }
};

void spoil(const fs::path& file, std::mt19937& random) {
  std::string bytes = read_file(file);
  fs::remove(file);
  const std::size_t at = bytes.empty() ? 0 : random() % bytes.size();
  const auto kind = bytes.empty() ? 0 : random() % 5;
  if (kind == 0) return;
  if (kind == 1) bytes.clear();
  if (kind == 2) bytes.resize(at);
  if (kind == 3) bytes[at] = static_cast<char>(bytes[at] ^ 0x10);
  if (kind == 4)
    std::fill_n(bytes.begin() + static_cast<long>(at), std::min<std::size_t>(64, bytes.size() - at), '\0');
  write_file(file, bytes);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(mirror_upkeep, MirrorUpkeep)

BOOST_AUTO_TEST_CASE(an_erased_mission_leaves_no_byte_and_takes_nothing_of_another) {
  sh("git lfs install --local --skip-repo; git lfs track '*.bin'");
  commit({{"a", "0"}, {".gitignore", "*.log\n"}});
  sh("git tag -am Release v1; echo PRIVATE > staged; git add staged; echo PRIVATE > untracked");
  work_as("run_gone", "PRIVATE");
  sh("git rm -qf staged; rm untracked");
  const std::string kept = work_as("run_kept", "public");
  // Both now lie in one pack, with packed refs and a log.
  in_mirror("git -c core.logAllRefUpdates=always update-ref -m PRIVATE refs/helix/run_gone/x " + kept +
            "; git repack -qad --keep-unreachable; git pack-refs --all");
  write_file(mirror().path() / "baselines/one.json", "PRIVATE");
  write_file(mirror().path() / "objects/pack/tmp_pack_crashed", "PRIVATE");
  write_file(data / "scratch/crashed/upper/x", "PRIVATE");
  // A mission that is under way has commits that no ref names yet.
  Worktree busy(mirror().for_mission("run_live"), kept);
  busy.files().write("b", "live");
  const std::string unnamed = busy.snapshot("Live");
  work_as("run_gone", "PRIVATE");

  erase_missions(data, {"run_gone"});
  BOOST_TEST(!has("PRIVATE"));
  BOOST_TEST(*mirror().read(unnamed, "b") == "live");
  BOOST_TEST(*busy.files().read("b") == "live");
  BOOST_TEST(*Worktree(mirror(), kept).files().read("data.bin") == "public");
  BOOST_TEST(read_file(mirror().path() / "tags").ends_with("refs/tags/v1\n"));
  in_mirror("git fsck --no-dangling");
  BOOST_TEST(error_of([&] { work_as("run_gone", "PRIVATE"); }) == "run_gone has been erased");
  BOOST_TEST(!has("PRIVATE"));
}

BOOST_AUTO_TEST_CASE(commits_of_the_users_that_only_an_erased_mission_needed_go_too) {
  commit({{"a", "PRIVATE"}});
  sh("git tag -am PRIVATE PRIVATE");
  work_as("run_gone", "x");
  erase_missions(data, {"run_gone"});
  BOOST_TEST(!has("PRIVATE"));
  BOOST_TEST(*mirror().read(start().commit, "a") == "PRIVATE");
}

BOOST_AUTO_TEST_CASE(an_erasure_waits_for_the_missions_last_job_and_not_for_others) {
  commit({{"a", "0"}});
  const AtWork other(data, "run_other");
  std::optional<AtWork> working(std::in_place, data, "run_gone");
  std::optional<Worktree> worktree(std::in_place, mirror().for_mission("run_gone"), start().commit);
  auto erasure = std::async(std::launch::async, [this] { erase_missions(data, {"run_gone"}); });
  while (error_of([&] { refuse_if_erased(data, "run_gone"); }).empty()) std::this_thread::yield();
  worktree->files().write("a", "PRIVATE");
  BOOST_TEST(!error_of([&] { worktree->snapshot("Late"); }).empty());
  worktree.reset();
  working.reset();
  erasure.get();
  BOOST_TEST(!has("PRIVATE"));
}

BOOST_AUTO_TEST_CASE(missions_go_on_while_others_are_erased) {
  commit({{"a", "0"}});
  auto live = std::async(std::launch::async, [this] {
    std::vector<std::string> commits;
    commits.reserve(6);
    for (int round = 0; round < 6; ++round)
      commits.push_back(work_as(fmt::format("run_{}", round), std::to_string(round)));
    return commits;
  });
  for (int round = 0; live.wait_for(Millis(20)) != std::future_status::ready; ++round)
    erase_missions(data, {fmt::format("run_other{}", round)});
  BOOST_TEST(*mirror().read(live.get().back(), "a") == "5");
  in_mirror("git fsck --no-dangling");
}

BOOST_AUTO_TEST_CASE(an_emptied_object_of_uncommitted_work_is_written_again) {
  commit({{"a", "0"}});
  sh("echo draft > notes");
  start();
  const std::string id = sh("git hash-object notes");
  const fs::path object = mirror().path() / "objects" / id.substr(0, 2) / id.substr(2);
  BOOST_TEST(!mend(mirror(), InspectionDepth::quick));
  fs::remove(object);
  write_file(object, "");
  BOOST_TEST(mend(mirror(), InspectionDepth::quick));
  BOOST_TEST(*mirror().read(start().commit, "notes") == "draft\n");
}

BOOST_AUTO_TEST_CASE(a_damaged_pack_gives_up_every_object_that_is_whole) {
  std::mt19937 random(1);
  std::map<std::string, std::string> files;
  for (int number = 0; number < 20; ++number) {
    for (int at = 0; at < 500; ++at) files[std::to_string(number)] += static_cast<char>(random());
  }
  commit(files);
  const std::string base = start().commit;
  const fs::path pack = files_in("objects/pack").back();
  std::string bytes = read_file(pack);
  bytes[bytes.size() / 2] ^= 1;
  fs::remove(pack);
  write_file(pack, bytes);
  BOOST_TEST(mend(mirror(), InspectionDepth::thorough));
  const auto is_whole = [&](const auto& file) {
    return try_result([&] { BOOST_TEST(mirror().read(base, file.first).value() == file.second); }).ok();
  };
  BOOST_TEST(std::ranges::count_if(files, is_whole) == 19);
  BOOST_TEST(restore_lost_objects(checkout(), mirror()));
  BOOST_TEST(std::ranges::count_if(files, is_whole) == 20);
}

BOOST_AUTO_TEST_CASE(whatever_file_is_damaged_the_next_mission_works_and_whole_work_is_kept) {
  commit({{"a", "0"}, {"src/b", std::string(3000, 'b')}});
  commit({{"src/b", std::string(3001, 'b')}});
  sh("git tag v1; echo draft > notes");
  const std::string earlier = work_as("run_0", "earlier");
  collect_garbage(data);
  const fs::path pristine = home / "pristine";
  fs::copy(mirror().path(), pristine, fs::copy_options::recursive);
  const std::string own_objects = in_mirror(
      fmt::format("git rev-list --objects --no-object-names {} ^{}", earlier, sh("git rev-parse HEAD")));
  const char* trials = std::getenv("HELIX_TRIALS");
  for (int seed = 0; seed < (trials != nullptr ? std::stoi(trials) : 16); ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      const fs::path place = mirror().path();
      fs::remove_all(place);
      fs::copy(pristine, place, fs::copy_options::recursive);
      std::mt19937 random(static_cast<unsigned>(seed));
      const auto files = files_in(seed % 2 == 0 ? "objects/pack" : ".");
      const fs::path& victim = files[random() % files.size()];
      spoil(victim, random);
      mend(mirror(), InspectionDepth::thorough);
      restore_lost_objects(checkout(), mirror());

      const std::string result = work_as("run_1", "later");
      BOOST_TEST(*Worktree(mirror(), result).files().read("notes") == "draft\n");
      deliver_branch(checkout(), mirror(), result, "result");
      sh("git fsck --no-dangling; git branch -D result");
      const std::string name = victim.parent_path().filename().string() + victim.filename().string();
      if (own_objects.find(name) == std::string::npos)
        BOOST_TEST(*Worktree(mirror(), earlier).files().read("a") == "earlier");
      collect_garbage(data);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
