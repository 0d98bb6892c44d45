#include "storage/damage.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

#include "protocol/base/text.hpp"
#include "storage/database.hpp"
#include "storage/progress.hpp"
#include "storage/salvage.hpp"
#include "tests/storage/chain.hpp"
#include "tests/storage/open_journal.hpp"
#include "tests/support.hpp"

using namespace helix;
using namespace helix::storage;

namespace {

constexpr std::size_t kSectorBytes = 512;

/// The journal's files as `kill -9` would leave them now.
struct Crash : TempDir {
  explicit Crash(const OpenJournal& open) { fs::copy(open.folder.path(), path()); }

  fs::path log() const { return files_with(".log", path()).back(); }
  std::uint64_t events() const { return check_chain(Store(path(), "secret"), "run_a").seq; }
  std::string refusal() const {
    return error_of([this] { events(); });
  }
  std::map<fs::path, std::string> files() const {
    std::map<fs::path, std::string> all;
    for (const fs::path& file : fs::directory_iterator(path())) all[file] = read_file(file);
    return all;
  }
};

void change_file(const fs::path& file, const std::function<void(std::string&)>& change) {
  std::string bytes = read_file(file);
  change(bytes);
  write_file(file, bytes);
}

bool names_file(const std::string& message, const fs::path& file) {
  return message.find(file.filename().string()) != std::string::npos;
}

std::string noise(std::mt19937& random, std::size_t bytes) {
  std::string text(bytes, 'x');
  for (char& letter : text) letter = static_cast<char>('a' + random() % 26);
  return text;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(damage_tests, OpenJournal)

BOOST_AUTO_TEST_CASE(a_clean_stop_leaves_nothing_only_in_the_log) {
  write("run_a", {"a", "b"});
  journal.reset();
  for (const fs::path& log : files_with(".log", folder.path())) fs::remove(log);
  reopen();
  BOOST_TEST(texts("run_a") == "ab");
}

BOOST_AUTO_TEST_CASE(a_log_that_has_lost_any_acknowledged_write_is_named_and_no_file_is_changed) {
  std::mt19937 random(5);
  std::size_t last_record = 0;
  for (int round = 0; round < 100; ++round) {
    last_record = fs::file_size(files_with(".log", folder.path()).back());
    write("run_a", {noise(random, 500)});
  }
  const std::vector<std::function<void(std::string&)>> changes{
      [](std::string& log) { log.clear(); },
      [](std::string& log) { log.pop_back(); },
      [&](std::string& log) { log.resize(last_record); },
      [&](std::string& log) { log.replace(last_record, 7, 7, '\0'); },
      [&](std::string& log) { log[last_record + 5] ^= 16; },
      [&](std::string& log) { log[last_record + 6] = 5; },  // the type of a record in a recycled log
      [](std::string& log) { log.replace(0, kSectorBytes, kSectorBytes, '\0'); },
      [](std::string& log) { log[log.size() / 2] ^= 1; },
      nullptr};
  for (const auto& change : changes) {
    const Crash crash(*this);
    const fs::path log = crash.log();
    change ? change_file(log, change) : static_cast<void>(fs::remove(log));
    const auto before = crash.files();
    BOOST_TEST(names_file(crash.refusal(), log), crash.refusal());
    BOOST_TEST((crash.files() == before));
  }
}

BOOST_AUTO_TEST_CASE(a_write_that_was_never_acknowledged_may_tear_in_any_way) {
  std::mt19937 random(7);
  for (std::uint64_t round = 0; round < 15; ++round) {
    const std::string progress = read_file(folder.path() / kProgressFile);
    const std::size_t start = fs::file_size(files_with(".log", folder.path()).back());
    write("run_a", {noise(random, 1 + random() % (round % 5 == 4 ? 100'000 : 3000))});
    const Crash crash(*this);
    write_file(crash.path() / kProgressFile, progress);
    change_file(crash.log(), [&](std::string& log) {
      for (std::size_t at = start; at < log.size(); at += kSectorBytes - at % kSectorBytes) {
        const std::size_t length = std::min(kSectorBytes - at % kSectorBytes, log.size() - at);
        if (random() % 3 == 0) log.replace(at, length, length, '\0');
      }
      log.resize(start + random() % (log.size() - start));
    });
    for (int opening = 0; opening < 2; ++opening) BOOST_TEST(crash.events() == round);
  }
}

BOOST_AUTO_TEST_CASE(a_good_record_behind_a_bad_one_is_damage_even_if_the_mark_is_old) {
  std::mt19937 random(9);
  const std::string progress = read_file(folder.path() / kProgressFile);
  for (int round = 0; round < 100; ++round) write("run_a", {noise(random, 1000)});
  const Crash crash(*this);
  write_file(crash.path() / kProgressFile, progress);
  change_file(crash.log(), [](std::string& log) { log[2000] ^= 1; });
  BOOST_TEST(names_file(crash.refusal(), crash.log()));
}

BOOST_AUTO_TEST_CASE(a_list_of_tables_that_is_cut_short_is_noticed_and_repaired_with_no_loss) {
  write("run_a", {"a"});
  fs::path manifest = folder.path() / trim(read_file(folder.path() / "CURRENT"));
  const auto listed = fs::file_size(manifest);
  journal->store().flush();
  write("run_a", {"b"});
  const Crash crash(*this);
  fs::resize_file(crash.path() / manifest.filename(), listed);
  BOOST_TEST(names_file(crash.refusal(), manifest));

  const TempDir parent;
  const Losses losses = salvage(crash.path(), parent.path() / "whole");
  BOOST_TEST((losses.last_writes == 0U && losses.rows.empty()));
  BOOST_TEST(check_chain(Store(parent.path() / "whole", "secret"), "run_a").seq == 2U);
}

BOOST_AUTO_TEST_CASE(a_bad_block_of_a_table_costs_only_its_own_rows) {
  std::mt19937 random(11);
  Changes rows;
  for (int row = 0; row < 2000; ++row) rows[fmt::format("k/{:04}", row)] = noise(random, 200);
  journal->store().write(rows);
  journal->store().flush();
  journal->store().write({{"k/0000", std::nullopt}, {"k/1999", "newer"}});
  const Crash crash(*this);
  const fs::path table = files_with(".sst", crash.path()).back();
  change_file(table, [](std::string& bytes) { bytes[bytes.size() / 2] ^= 1; });
  BOOST_TEST(names_file(crash.refusal(), table));

  const TempDir parent;
  const Losses losses = salvage(crash.path(), parent.path() / "whole");
  BOOST_TEST_REQUIRE(losses.rows.size() == 1U);
  const Store whole(parent.path() / "whole", "secret");
  rows["k/0000"].reset();
  rows["k/1999"] = "newer";
  std::size_t lost = 0;
  for (const auto& [key, value] : rows) {
    const bool named = key >= losses.rows.front().lower && key < losses.rows.front().upper;
    lost += named ? 1 : 0;
    BOOST_TEST((whole.get(key) == (named ? std::nullopt : value)), key);
  }
  BOOST_TEST((lost > 0 && lost < 100), lost << " rows are lost");
}

BOOST_AUTO_TEST_CASE(tables_beyond_those_that_an_opening_checks_are_checked_afterwards) {
  std::mt19937 random(13);
  const std::string value = noise(random, 1 << 20);
  for (int table = 0; table < 3; ++table) {
    Changes rows;
    for (int row = 0; row < 40; ++row) rows[fmt::format("k/{}/{:02}", table, row)] = value;
    journal->store().write(rows);
    journal->store().flush();
  }
  journal.reset();
  const auto tables = files_with(".sst", folder.path());
  const fs::path oldest =
      *std::ranges::find_if(tables, [](auto& file) { return fs::file_size(file) > 1 << 20; });
  change_file(oldest, [](std::string& bytes) { bytes[bytes.size() / 2] ^= 1; });
  Store store(folder.path(), "secret");
  BOOST_TEST(names_file(error_of([&] { store.check_more_tables(); }), oldest));
}

BOOST_AUTO_TEST_CASE(tables_keep_the_format_that_rocksdb_7_reads) {
  journal.reset();
  const std::string table = read_file(files_with(".sst", folder.path()).back());
  // The footer ends with the format, in four bytes, and eight of a magic number.
  BOOST_TEST(table.substr(table.size() - 12, 4) == std::string("\5\0\0\0", 4));
}

BOOST_AUTO_TEST_SUITE_END()
