#include "storage/journal.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

#include "storage/schema.hpp"
#include "storage/streams.hpp"
#include "tests/storage/chain.hpp"
#include "tests/storage/open_journal.hpp"
#include "tests/support.hpp"

using namespace helix;
using namespace helix::storage;

namespace {

std::string listing(const Reader& rows, const Range& range) {
  std::string text;
  rows.scan(range, [&](std::string_view key, std::string_view value) {
    text += fmt::format("{}={} ", key, value);
    return true;
  });
  return text;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(journal_tests, OpenJournal)

BOOST_AUTO_TEST_CASE(events_are_read_from_any_position_after_reopening) {
  write("run_a", {"a", "b", "c"});
  write("run_ab", {"x"});
  reopen();
  write("run_a", {"d"});
  for (std::size_t after = 0; after <= 4; ++after)
    BOOST_TEST(texts("run_a", after) == std::string("abcd").substr(after));
  BOOST_TEST(check_chain(journal->durable(), "run_a").hash == journal->head("run_a").hash);
}

BOOST_AUTO_TEST_CASE(a_commit_on_a_stream_that_has_moved_is_refused_whole) {
  Head stale = journal->head("one");
  Head other = journal->head("two");
  write("one", {"a"});
  Batch batch(journal->latest());
  add(batch, "two", other, "x");
  add(batch, "one", stale, "y");
  batch.put("row", "value");
  const Result<> refused = commit(std::move(batch));
  BOOST_TEST(refused.error().what() == std::string("one is at event 1, not 0"));
  BOOST_TEST(texts("one") + texts("two") == "a");
  BOOST_TEST(!journal->latest().get("row"));
}

BOOST_AUTO_TEST_CASE(owners_read_their_writes_before_the_sync_and_the_disk_ends_up_the_same) {
  std::mt19937 random(3);
  std::map<std::string, std::string> model;
  const auto key = [&] { return fmt::format("k{:02}", random() % 30); };
  for (int round = 0; round < 1500; ++round) {
    Batch batch(journal->latest());
    for (auto writes = random() % 4; writes > 0; --writes) {
      const std::string name = key();
      if (random() % 3 == 0) {
        batch.remove(name);
        model.erase(name);
      } else {
        batch.put(name, model[name] = std::to_string(round));
      }
    }
    const Range range{key(), key(), random() % 2 == 0};
    std::string expected;
    for (const auto& [name, value] : model) {
      if (name < range.lower || name >= range.upper) continue;
      expected.insert(range.reverse ? 0 : expected.size(), fmt::format("{}={} ", name, value));
    }
    BOOST_TEST_REQUIRE(listing(batch, range) == expected);
    journal->commit(std::move(batch), [](const Result<>&) {});
  }
  const std::string latest = listing(journal->latest(), Range::prefix("k"));
  reopen();
  BOOST_TEST(listing(journal->durable(), Range::prefix("k")) == latest);
}

BOOST_AUTO_TEST_CASE(erasing_content_keeps_the_chain_and_altering_it_breaks_the_chain) {
  write("run_a", {"a", "private", "c"});
  const Head before = check_chain(journal->durable(), "run_a");
  Batch erasing(journal->latest());
  erase_content(erasing, "run_a", [](const Event& event) { return event.seq() == 2; });
  commit(std::move(erasing)).value();
  BOOST_TEST(texts("run_a") == "a-c");
  BOOST_TEST(check_chain(journal->durable(), "run_a").hash == before.hash);

  const std::string chunk = *journal->durable().get(chunk_key("run_a", 3));
  for (const std::string_view part : {R"("n":2)", R"("text":"c)"}) {
    std::string altered = chunk;
    ++altered[chunk.find(part) + part.size() - 1];
    Batch tampered(journal->latest());
    tampered.put(chunk_key("run_a", 3), altered);
    BOOST_TEST(error_of([&] { check_chain(tampered, "run_a"); }) ==
               "the hash chain of run_a breaks at or before event 3");
  }
}

BOOST_AUTO_TEST_CASE(a_record_with_any_byte_altered_is_read_or_refused) {
  write("run_a", {"a"});
  const std::string chunk = *journal->durable().get(chunk_key("run_a", 1));
  std::set<std::string> refusals;
  for (std::size_t at = 0; at < chunk.size(); ++at) {
    for (const char byte : {'\0', '\x7F'}) {
      std::string altered = chunk;
      altered[at] = byte;
      const auto read = try_result([&] {
        for (const SealedEvent& sealed : chunk_events(altered)) {
          sealed.hash("");
          sealed.envelope();
          sealed.content();
          sealed.event();
        }
      });
      if (!read.ok()) refusals.insert(read.error().what());
    }
  }
  BOOST_TEST(refusals == (std::set<std::string>{"a journal record is cut short",
                                                "a journal record holds a malformed event"}));
}

BOOST_AUTO_TEST_CASE(a_refused_second_opening_loses_nothing) {
  write("run_a", {"a"});
  BOOST_TEST(error_of([&] { Journal(folder.path(), "secret"); }).starts_with("cannot open the journal"));
  write("run_a", {"b"});
  reopen();
  BOOST_TEST(texts("run_a") == "ab");
}

BOOST_AUTO_TEST_CASE(checkpoints_made_during_writes_hold_all_that_came_before) {
  std::atomic<std::uint64_t> written = 0;
  std::atomic<bool> enough = false;
  std::thread writer([&] {
    for (; !enough; ++written) write("run_a", {std::string(900, 'x')});
  });
  for (int round = 0; round < 8; ++round) {
    const TempDir parent;
    const std::uint64_t before = written;
    journal->checkpoint(parent.path() / "copy");
    BOOST_TEST(check_chain(Store(parent.path() / "copy", "secret"), "run_a").seq >= before);
  }
  enough = true;
  writer.join();
}

BOOST_AUTO_TEST_CASE(another_secret_or_a_later_format_is_refused) {
  journal.reset();
  BOOST_TEST(
      error_of([&] { Journal(folder.path(), "other"); }).ends_with("another node.key: restore that file"));
  Store(folder.path(), "secret").write({{"meta/format", "3"}});
  BOOST_TEST(
      error_of([&] { reopen(); }).ends_with("has format 3, and this version reads format 2: upgrade Helix"));
  Store(folder.path(), "secret").write({{"meta/format", "two"}});
  BOOST_TEST(error_of([&] { reopen(); }) == "the journal's format is \"two\", which is not a whole number");
}

BOOST_AUTO_TEST_CASE(indexes_follow_their_records) {
  std::mt19937 random(4);
  Batch batch(journal->latest());
  std::map<std::string, Run> model;
  for (int round = 0; round < 500; ++round) {
    const Run run{.id = fmt::format("r{:02}", random() % 20), .state = static_cast<RunState>(random() % 5)};
    if (random() % 4 == 0 && model.contains(run.id)) {
      remove(batch, model.extract(run.id).mapped());
    } else {
      put(batch, model[run.id] = run);
    }
    std::vector<Run> expected;
    for (const auto& [id, each] : model) {
      if (each.state == run.state) expected.push_back(each);
    }
    BOOST_TEST_REQUIRE((select<Run>(batch, {"state", std::string(name_of(run.state)), true}) == expected));
  }
}

BOOST_AUTO_TEST_SUITE_END()
