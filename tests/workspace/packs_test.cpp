#include "workspace/git/packs.hpp"

#include <boost/test/unit_test.hpp>

#include "tests/support.hpp"
#include "tests/workspace/fixture.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/gc.hpp"
#include "workspace/sandbox/ties.hpp"

namespace helix::workspace {
namespace {

struct TwoMachines {
  /// Gives the size of the pack.
  std::uintmax_t send(const ObjectIds& wants, const ObjectIds& haves = {}) const {
    const Scratch scratch(far.data_dir());
    adopt_edges(far, settings_of(user.mirror()));
    write_pack(user.mirror(), wants, haves, scratch.path() / "pack");
    add_pack(far, scratch.path() / "pack");
    return fs::file_size(scratch.path() / "pack");
  }

  /// Makes the checkout a clone of what it was.
  void clone(const std::string& options) const {
    user.sh(
        "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true; "
        "mv .git ../origin.git; rm -f ./*; git clone -q " +
        options + " \"file://$HOME/origin.git\" .");
  }

  std::string tie(const SandboxOptions& options, bool has_setup = false) const {
    return tie_of(user.checkout(), user.mirror(), user.start().commit, options, has_setup);
  }

  UserRepo user;
  Mirror far = Mirror::named(user.folder.path() / "far", Mirror::name_for(user.root));
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(packs, TwoMachines)

BOOST_AUTO_TEST_CASE(a_pack_holds_only_what_the_other_mirror_lacks) {
  user.sh("head -c 200000 /dev/urandom > big.bin");
  const std::string first = user.commit({{"a.txt", "one"}});
  user.start();
  BOOST_TEST(send({first}) > 200'000U);
  user.commit({{"a.txt", "two"}});
  const std::string third = user.commit({{"deep/b.txt", "three"}});
  user.start();
  BOOST_TEST(lacking(far, {first, third}) == ObjectIds{third});
  BOOST_TEST(send({third}, {first, std::string(40, 'f')}) < 1000U);
  BOOST_TEST(far.diff(first, third) == user.mirror().diff(first, third));
  BOOST_TEST(far.history(third, 9).size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_damaged_pack_adds_nothing) {
  const std::string commit = user.commit({{"a.txt", "one"}});
  user.start();
  const Scratch scratch(far.data_dir());
  const fs::path file = scratch.path() / "pack";
  write_pack(user.mirror(), {commit}, {}, file);
  fs::resize_file(file, fs::file_size(file) - 25);
  BOOST_TEST(!try_result([&] { add_pack(far, file); }).ok());
  BOOST_TEST(lacking(far, {commit}).size() == 1U);
}

BOOST_AUTO_TEST_CASE(shallow_and_partial_clones_travel) {
  for (const std::string options : {"--depth=1", "--filter=blob:none", "--filter=tree:0"}) {
    const TwoMachines rig;
    const std::string old = rig.user.commit({{"a.txt", "one"}});
    const std::string head = rig.user.commit({{"a.txt", "two"}});
    rig.clone(options);
    rig.user.start();
    rig.send({head});
    BOOST_TEST(gaps_in(rig.far, {head}).empty());
    BOOST_TEST(*rig.far.read(head, "a.txt") == "two");
    if (options == "--depth=1") continue;
    import_start(rig.user.checkout(), rig.user.mirror(), old);
    BOOST_TEST(gaps_in(rig.far, {old}).size() == 1U);
    rig.send(gaps_in(rig.far, {old}));
    BOOST_TEST(*rig.far.read(old, "a.txt") == "one");
  }
}

BOOST_AUTO_TEST_CASE(a_ref_ends_at_its_latest_stamp_in_any_order) {
  const std::vector commits{user.commit({{"a", "1"}}), user.commit({{"a", "2"}}), user.commit({{"a", "3"}})};
  user.start();
  send(commits);
  const std::array<std::pair<int, int>, 3> stamps{{{1, 2}, {1, 9}, {2, 3}}};
  std::array<std::size_t, 3> order{0, 1, 2};
  do {
    for (const std::size_t at : order)
      keep_if_later(far, {"run_1/attempt-1", commits[at], stamps[at].first, stamps[at].second});
    BOOST_TEST(stamped_refs(far).at(0).commit == commits[2]);
    far.forget("run_1");
  } while (std::ranges::next_permutation(order).found);
}

BOOST_AUTO_TEST_CASE(a_mirror_of_another_machines_checkout_goes_once_it_keeps_nothing) {
  const std::string commit = user.commit({{"a", "1"}});
  user.start();
  send({commit});
  keep_if_later(far, {"run_1/start", commit});
  adopt_settings(far, settings_of(user.mirror()));
  BOOST_TEST(collect_garbage(far.data_dir()).mirrors == 0);
  BOOST_TEST(collect_garbage(far.data_dir(), {"run_1"}).mirrors == 1);
  BOOST_TEST(error_of([&] { Mirror::named(far.data_dir(), "../../0123456789"); }).ends_with("of a mirror"));
}

BOOST_AUTO_TEST_CASE(what_only_this_machine_has_ties_commands_to_it) {
  user.commit({{".gitignore", "node_modules\nbuild\n"}});
  user.sh("mkdir __pycache__ build; touch __pycache__/a.pyc build/a.o");
  BOOST_TEST(tie({.grants = {.network = Network::setup}}) == "");
  BOOST_TEST(tie({.grants = {.services = {"5432"}}}, true) == "it is granted services");
  BOOST_TEST(tie({.env = {{"VIRTUAL_ENV", "/opt/env"}}}).starts_with("VIRTUAL_ENV"));
  user.sh("mkdir node_modules; touch node_modules/a.js");
  BOOST_TEST(tie({}).starts_with("it has node_modules"));
  BOOST_TEST(tie({}, true) == "");
  user.commit({{"art/.gitattributes", "*.png filter=lfs\n"}});
  BOOST_TEST(tie({}, true) == "it has files in Git LFS");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace helix::workspace
