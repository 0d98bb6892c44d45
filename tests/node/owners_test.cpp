#include "node/owners.hpp"

#include "actors/agent/models.hpp"
#include "actors/tree/memory_index.hpp"
#include "actors/tree/tree_decider.hpp"
#include "clients/http/loop.hpp"
#include "node/record/keeper.hpp"
#include "storage/streams.hpp"
#include "tests/actors/stage.hpp"
#include "tests/support.hpp"

namespace helix::node {
namespace {

/// The real owners and keeper over a real journal. No run has an actor, and the executors have nothing to do.
struct Owners : RunObserver {
  Owners() {
    stage.journal = &journal;
    runs.connect([](auto /*message*/, auto /*reply*/) {});
    executors.connect([](auto /*message*/, auto reply) { reply({}); });
    spawn_tree_owners(stage.system, trees, recorder, {secrets});
    spawn_owners(stage.system, recorder, access, catalog, data, secrets, models);
    const RouteRequest real =
        request_router(runs, trees, access, catalog, journal, stage, nullptr, executors);
    spawn_keeper(stage.system, keeper,
                 {journal, data, memory_index, timeline, timeline, stage,
                  [this, real](KeeperRequest request, Done<Json> done) {
                    if (!intercept || !intercept(request, done)) real(std::move(request), std::move(done));
                  }});
  }
  virtual ~Owners() { stage.crash(); }

  void observe(Transaction& /*transaction*/, const Run& /*run*/, const Event& /*event*/,
               const Json& /*envelope*/) override {}

  Result<Json> in_tree(TreeCommand command) {
    return timeline.ask(trees, ToTree{"agt_root", std::move(command)});
  }
  std::uint64_t events_in(std::string_view stream) const {
    return storage::read_head(journal.durable(), stream).seq;
  }

  void remember_of(const std::string& subject) {
    in_tree(AddAgent{{.name = "clerk"}}).value();
    in_tree(MemoryWrite{"notes", "address", to_json("1 Elm Street"), subject}).value();
  }

  Timeline timeline;
  Stage stage{timeline};
  TempDir folder{fs::temp_directory_path()};
  storage::Secrets secrets;
  config::Settings settings{folder.path() / "helix.toml", {}, secrets, [](const PolicyRule&) {}};
  storage::DataFolder data{folder.path() / "data"};
  storage::Journal journal{
      data.path() / "journal", data.blinding_key(), {}, storage::Journal::Writing::by_hand};
  clients::HttpLoop loop;
  Models models{settings, journal.durable(), data, loop};
  MemoryIndex memory_index{journal, timeline};
  Runs runs;
  Trees trees;
  AccessOwner access;
  CatalogOwner catalog;
  Executors executors;
  Keeper keeper;
  Recorder recorder{journal, data, secrets, settings, timeline, timeline, runs, *this};
  /// Sees each request first, and says whether it has taken it over.
  std::function<bool(const KeeperRequest&, const Done<Json>&)> intercept;
};

BOOST_FIXTURE_TEST_SUITE(owners, Owners)

BOOST_AUTO_TEST_CASE(a_refusal_writes_nothing_though_the_decision_had_begun_to_write) {
  AddAgent add{{.name = " "}, {{"files", {.bearer = "b3ar3r-0f-th3-s3rv3r"}}}};
  BOOST_TEST((in_tree(add).error().kind() == ErrorKind::invalid_params));
  BOOST_TEST(events_in("agt_root") == 0);
  BOOST_TEST(!storage::get<AgentCredentials>(journal.durable(), "agt_root"));

  add.definition.name = "clerk";
  BOOST_TEST(in_tree(add).ok());
  BOOST_TEST(events_in("agt_root") == 2);
}

BOOST_AUTO_TEST_CASE(of_two_keys_with_one_name_the_second_is_refused_and_neither_hears_before_the_disk) {
  stage.journal = nullptr;
  std::vector<bool> made;
  for (int asked = 0; asked < 2; ++asked)
    access.send(ToAccess{CreateKey{{.name = "ci", .parent_id = "owner"}}},
                [&](const Result<Json>& key) { made.push_back(key.ok()); });
  timeline.settle();
  BOOST_TEST(made.empty());

  stage.journal = &journal;
  timeline.settle();
  BOOST_TEST(made == (std::vector{true, false}));
  BOOST_TEST(events_in(ToAccess::stream) == 1);
}

BOOST_AUTO_TEST_CASE(an_erasure_leaves_a_subject_under_legal_hold_alone) {
  remember_of("ann");
  timeline.ask(catalog, ToCatalog{RegisterSubject{"ann", {}, true, {.scopes = {"subject.erase"}}}}).value();
  const JsonDoc manifest(timeline.ask(keeper, EraseSubject{{"ers_1", "ann"}}).value());
  BOOST_TEST(manifest.json().text().find("legal_hold") != std::string::npos);
  BOOST_TEST(storage::select<MemoryRecord>(journal.durable(), {}).at(0).value.text() == R"("1 Elm Street")");
}

BOOST_AUTO_TEST_CASE(a_backup_that_fails_leaves_no_copy_and_no_note_and_the_next_job_is_done) {
  intercept = [](const KeeperRequest& request, const Done<Json>& done) {
    if (std::holds_alternative<GatherCommits>(request)) done(make_error(ErrorKind::node_unreachable, "b"));
    return std::holds_alternative<GatherCommits>(request);
  };
  const fs::path copy = folder.path() / "copy";
  BOOST_TEST((timeline.ask(keeper, MakeBackup{copy}).error().kind() == ErrorKind::node_unreachable));
  BOOST_TEST(fs::is_empty(copy));
  BOOST_TEST(storage::select<Backup>(journal.durable(), {}).empty());

  intercept = {};
  BOOST_TEST(timeline.ask(keeper, MakeBackup{copy}).ok());
  BOOST_TEST(fs::exists(copy / "backup.json"));
}

BOOST_AUTO_TEST_CASE(a_job_waits_for_the_one_before_it_and_both_are_chores) {
  remember_of("ann");
  Done<Json> gathered;
  intercept = [&](const KeeperRequest& request, const Done<Json>& done) {
    if (std::holds_alternative<GatherCommits>(request)) gathered = done;
    return std::holds_alternative<GatherCommits>(request);
  };
  std::vector<Json> answers;
  const auto keep = [&](const Result<Json>& answer) { answers.push_back(answer.value()); };
  keeper.send(MakeBackup{folder.path() / "copy"}, keep);
  keeper.send(EraseSubject{{"ers_1", "ann", EraseMode::hard_delete}}, keep);
  BOOST_TEST(timeline.ask(keeper, FindChores{}).value());
  BOOST_TEST(answers.empty());
  BOOST_TEST(storage::select<Erasure>(journal.durable(), {}).empty());

  gathered(Json{});
  timeline.settle();
  BOOST_TEST_REQUIRE(answers.size() == 2);
  BOOST_TEST(answers[1].text().find("made_before_the_erasure") != std::string::npos);
  BOOST_TEST(storage::select<MemoryRecord>(journal.durable(), {}).empty());
  BOOST_TEST(!timeline.ask(keeper, FindChores{}).value());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace helix::node
