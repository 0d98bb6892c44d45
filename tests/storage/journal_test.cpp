#include "storage/journal.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>

#include <boost/test/unit_test.hpp>
#include <future>
#include <random>

#include "storage/schema.hpp"
#include "storage/streams.hpp"
#include "tests/storage/chain.hpp"
#include "tests/support.hpp"

using namespace helix;
using namespace helix::storage;

namespace {

constexpr std::size_t kSectorBytes = 512;

/// The file as it was after the last write that synced itself.
std::string synced_midway;

}  // namespace

extern "C" ssize_t pwritev2(int fd, const iovec* iodev, int count, off_t offset, int flags) {
  const auto written = syscall(SYS_pwritev2, fd, iodev, count, offset, 0, flags);
  if ((flags & RWF_DSYNC) != 0) synced_midway = read_file(fmt::format("/proc/self/fd/{}", fd));
  return written;
}

namespace {

struct OpenJournal {
  TempDir folder;
  std::optional<Journal> journal{std::in_place, folder.path(), "secret"};

  void reopen() {
    journal.reset();
    journal.emplace(folder.path(), "secret");
  }

  Result<> commit(Batch batch) {
    std::promise<Result<>> outcome;
    journal->commit(std::move(batch), [&](Result<> each) { outcome.set_value(std::move(each)); });
    return outcome.get_future().get();
  }

  void add(Batch& batch, const std::string& stream, Head& head, const std::string& text) {
    batch.append(stream, head, {"note", json_object("n", head.seq + 1), json_object("text", text)}, now());
  }

  void write(const std::string& stream, const std::vector<std::string>& texts) {
    Batch batch(journal->latest());
    Head head = journal->head(stream);
    for (const std::string& text : texts) add(batch, stream, head, text);
    commit(std::move(batch)).value();
  }

  std::string texts(const std::string& stream, std::uint64_t after = 0) {
    std::string joined;
    read_events(journal->durable(), stream, after, [&](const SealedEvent& sealed) {
      joined += sealed.event().payload()["text"].string("-");
      return true;
    });
    return joined;
  }

  fs::path log_file() const {
    for (const auto& entry : fs::directory_iterator(folder.path())) {
      if (entry.path().extension() == ".log" && entry.file_size() > 0) return entry.path();
    }
    return {};
  }

  /// Writes an event, and returns the log as it was at the last sync before that write's own, and as it is
  /// now.
  std::pair<std::string, std::string> log_around(const std::string& text) {
    synced_midway = read_file(log_file());
    write("run_a", {text});
    return {synced_midway, read_file(log_file())};
  }

  /// How many events a copy of the journal holds, once it has opened with this log.
  std::uint64_t events_after_crash(const std::string& log) const {
    const TempDir crashed;
    fs::copy(folder.path(), crashed.path());
    write_file(crashed.path() / log_file().filename(), log);
    return check_chain(Store(crashed.path(), "secret"), "run_a").seq;
  }
};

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

BOOST_AUTO_TEST_CASE(a_record_cut_short_at_the_end_is_dropped_and_the_stream_goes_on) {
  write("run_a", {"a"});
  write("run_a", {"b"});
  journal.reset();
  fs::resize_file(log_file(), fs::file_size(log_file()) - 20);
  reopen();
  write("run_a", {"c"});
  reopen();
  BOOST_TEST(texts("run_a") == "ac");
  BOOST_TEST(check_chain(journal->durable(), "run_a").seq == 2U);
}

BOOST_AUTO_TEST_CASE(damage_further_in_is_reported) {
  write("run_a", {"first"});
  write("run_a", {"second"});
  journal.reset();
  std::string bytes = read_file(log_file());
  bytes[bytes.find("first")] = 'F';
  write_file(log_file(), bytes);
  BOOST_TEST(error_of([&] { reopen(); }).starts_with("cannot open the journal: Corruption"));
}

BOOST_AUTO_TEST_CASE(a_torn_write_of_any_length_loses_nothing_before_it) {
  std::mt19937 random(7);
  std::string kept;
  for (std::uint64_t round = 0; round < 20; ++round) {
    const std::string text(1 + random() % (round % 5 == 4 ? 700'000 : 3000), static_cast<char>('a' + round));
    const auto [before, after] = log_around(text);
    // A longer file is seen only once its new part is on disk.
    std::string torn = random() % 2 == 0 ? after : after.substr(0, before.size());
    for (std::size_t at = 0; at < before.size(); at += kSectorBytes) {
      if (random() % 3 == 0) torn.replace(at, kSectorBytes, before, at, kSectorBytes);
    }
    BOOST_TEST(events_after_crash(torn) >= round);
    BOOST_TEST(events_after_crash(after) == round + 1);
    kept += text;
  }
  reopen();
  BOOST_TEST((texts("run_a") == kept));
}

BOOST_AUTO_TEST_CASE(a_write_may_tear_in_every_way_wherever_near_a_sectors_end_it_begins) {
  std::size_t start = 0;
  for (std::size_t room = 0; room <= 17; ++room) {
    // An event's framing seldom changes, so the second try mostly ends in the right place.
    for (std::size_t bytes = kSectorBytes, tries = 0; tries < 2 || (start + room) % kSectorBytes != 0;
         ++tries) {
      write("run_a", {std::string(bytes, 'x')});
      const std::size_t end = read_file(log_file()).rfind("x\"}}") + 4;
      const std::size_t framing = end - std::exchange(start, end) - bytes;
      bytes = 2 * kSectorBytes - (end + framing + room) % kSectorBytes;
    }
    const std::uint64_t kept = journal->head("run_a").seq;
    BOOST_TEST(events_after_crash(read_file(log_file())) == kept);
    const auto [before, after] = log_around(std::string(400, 'x'));
    for (unsigned missed = 0; missed < 8; ++missed) {
      std::string torn = after;
      for (std::size_t sector = 0; sector < 3; ++sector) {
        const std::size_t at = (start / kSectorBytes + sector) * kSectorBytes;
        if ((missed >> sector & 1) != 0) torn.replace(at, kSectorBytes, before, at, kSectorBytes);
      }
      BOOST_TEST(events_after_crash(torn) == kept + (torn == after ? 1 : 0));
    }
  }
}

BOOST_AUTO_TEST_CASE(after_a_crash_damage_to_even_the_last_record_is_reported) {
  write("run_a", {"last"});
  std::string bytes = read_file(log_file());
  bytes[bytes.find("last")] = 'L';
  BOOST_TEST(error_of([&] { events_after_crash(bytes); }).starts_with("cannot open the journal: Corruption"));
}

BOOST_AUTO_TEST_CASE(a_refused_second_opening_leaves_the_log_alone) {
  write("run_a", {"a"});
  const auto size = fs::file_size(log_file());
  BOOST_TEST(error_of([&] { Journal(folder.path(), "secret"); }).starts_with("cannot open the journal"));
  BOOST_TEST(fs::file_size(log_file()) == size);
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
  Store(folder.path(), "secret").write({{"meta/format", "2"}});
  BOOST_TEST(
      error_of([&] { reopen(); }).ends_with("has format 2, and this version reads format 1: upgrade Helix"));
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
