#include <boost/test/unit_test.hpp>
#include <random>

#include "actors/mesh/links.hpp"
#include "protocol/base/crypto.hpp"
#include "storage/replication/entries.hpp"
#include "storage/replication/restore.hpp"
#include "storage/replication/roster.hpp"

using namespace helix;
using namespace helix::actors;
using namespace helix::storage;

namespace {

struct LocalLargeBatches final : LargeBatches {
  TempDir folder;
  int made = 0;

  std::string spread(std::int64_t position, const std::function<void(const fs::path&)>& write) override {
    ++made;
    write(path_of(std::to_string(position)));
    return std::to_string(position);
  }
  fs::path path_of(const std::string& name) const override { return folder.path() / name; }
};

storage::Changes random_rows(std::mt19937& random) {
  storage::Changes rows;
  for (auto count = 1 + random() % 6; count > 0; --count) {
    const std::size_t size = random() % 8 == 0 ? random() % 1'200'000 : random() % 50;
    std::optional<std::string> value;
    if (random() % 5 != 0) value = random() % 2 == 0 ? random_bytes(size) : std::string(size, 'x');
    rows.insert_or_assign("key" + std::to_string(random() % 20), std::move(value));
  }
  return rows;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cluster_log)

BOOST_AUTO_TEST_CASE(a_replica_gets_the_rows_of_batches_of_any_size) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    LocalLargeBatches batches;
    LogMark leader = first_mark();
    LogMark follower = leader;
    storage::Changes expected;
    storage::Changes got;
    for (int batch = 0; batch < 30; ++batch) {
      // The first lies on either side of the largest that an entry holds.
      const storage::Changes rows =
          batch == 0 ? storage::Changes{{"k", random_bytes(499'986 + seed)}} : random_rows(random);
      const std::string entry = seal_entry(rows, leader, batches);
      BOOST_TEST(entry.size() <= kMaxEntryBytes);
      open_entry(entry, follower, batches, got);
      for (const auto& [key, value] : rows) expected.insert_or_assign(key, value);
      BOOST_TEST(to_json(follower).text() == to_json(leader).text());
    }
    BOOST_TEST((got == expected), "seed " << seed);
    BOOST_TEST(batches.made > 0);
  }
}

BOOST_AUTO_TEST_CASE(a_key_opens_only_the_entry_that_comes_next) {
  LocalLargeBatches batches;
  LogMark mark = first_mark();
  LogMark start = mark;
  LogMark rival = mark;
  const std::string first = seal_entry({{"k", "personal"}}, mark, batches);
  LogMark after_first = mark;
  const std::string second = seal_entry({{"k", "other"}}, mark, batches);
  seal_entry({{"k", "personal"}}, rival, batches);
  BOOST_TEST(first.find("personal") == std::string::npos);

  storage::Changes rows;
  BOOST_CHECK_THROW(open_entry(first, after_first, batches, rows), Error);
  BOOST_CHECK_THROW(open_entry(second, start, batches, rows), Error);
  BOOST_CHECK_THROW(open_entry(second, rival, batches, rows), Error);
  BOOST_TEST(rows.empty());
}

BOOST_AUTO_TEST_CASE(a_large_batch_is_unreadable_and_a_damaged_one_is_dropped_unapplied) {
  LocalLargeBatches batches;
  LogMark leader = first_mark();
  LogMark follower = leader;
  const std::string value = random_bytes(600'000);
  const std::string entry = seal_entry({{"k", value}}, leader, batches);
  const std::string bytes = read_file(batches.path_of("1"));
  BOOST_TEST(bytes.find(value.substr(1000, 16)) == std::string::npos);

  write_file(batches.path_of("1"), bytes.substr(0, bytes.size() - 100));
  storage::Changes rows;
  BOOST_CHECK_THROW(open_entry(entry, follower, batches, rows), Error);
  BOOST_TEST((rows.empty() && follower.position == 0 && !fs::exists(batches.path_of("1"))));
}

BOOST_AUTO_TEST_CASE(nothing_is_trimmed_that_a_majority_lacks) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 2000; ++round) {
    Roster roster;
    std::set<std::string> linked;
    for (auto count = 1 + random() % 5; count > 0; --count) {
      const std::string name = std::to_string(count);
      const auto position = static_cast<std::int64_t>(1 + random() % 1000);
      const bool copying = count > 1 && random() % 4 == 0;
      roster[name] = {position, position << 20, 0, !copying || random() % 2 == 0, copying};
      if (random() % 2 == 0) linked.insert(name);
    }
    const std::int64_t point = trim_point(roster, linked);
    const auto has_it = [&](const auto& entry) {
      return !entry.second.copying && entry.second.position >= point;
    };
    BOOST_TEST(
        (point == 0 || 2 * std::ranges::count_if(roster, has_it) > std::ssize(joined_replicas(roster))));
  }
}

BOOST_AUTO_TEST_CASE(the_log_is_kept_for_a_laggard_only_up_to_a_bound) {
  const auto with_laggard = [](std::int64_t lag, bool linked, bool copying) {
    const ReplicaProgress ahead{90, 2 * kMaxLogBytes};
    const Roster roster{{"a", ahead}, {"b", ahead}, {"c", {10, ahead.bytes - lag, 0, true, copying}}};
    return trim_point(roster, {"a", "b", linked ? "c" : ""});
  };
  BOOST_TEST(with_laggard(kLogBytesForAbsent, false, false) == 10);
  BOOST_TEST(with_laggard(kLogBytesForAbsent + 1, false, false) == 90);
  BOOST_TEST(with_laggard(kMaxLogBytes, true, false) == 10);
  BOOST_TEST(with_laggard(kMaxLogBytes, false, true) == 10);
  BOOST_TEST(with_laggard(kMaxLogBytes + 1, true, true) == 90);
}

BOOST_AUTO_TEST_CASE(a_quorum_is_more_than_half_of_those_that_have_joined) {
  const Roster roster{{"a", {}}, {"b", {}}, {"new", {.joined = false, .copying = true}}};
  BOOST_TEST(has_quorum(roster, {"a", "b"}));
  BOOST_TEST(!has_quorum(roster, {"a", "new", "stranger"}));
  BOOST_TEST(!has_quorum({{"a", {}}, {"b", {.copying = true}}, {"c", {}}}, {"a", "b"}));
}

BOOST_AUTO_TEST_CASE(after_a_restore_every_replica_that_has_joined_must_be_there_and_none_ahead) {
  const Roster roster{{"a", {}}, {"b", {}}, {"c", {}}, {"new", {.joined = false, .copying = true}}};
  const auto says = [&](const Positions& positions, bool has_lost_entries, std::string_view words) {
    return restore_obstacle(roster, positions, has_lost_entries).value_or("").find(words) !=
           std::string::npos;
  };
  BOOST_TEST(!restore_obstacle(roster, {{"a", 5}, {"b", 5}, {"c", 0}}, false));
  BOOST_TEST(says({{"a", 5}, {"b", 5}}, false, "start c."));
  BOOST_TEST(says({{"a", 5}, {"b", 9}}, true, "start c."));
  BOOST_TEST(says({{"a", 5}, {"b", 9}, {"c", 7}}, true, "b is at entry 9"));
  // One that joined after the snapshot is in no roster.
  BOOST_TEST(says({{"a", 5}, {"b", 5}, {"c", 5}, {"later", 9}}, true, "detach` on later"));
}

BOOST_AUTO_TEST_CASE(nodes_of_different_versions_are_not_linked) {
  const Hello own{{.name = "a", .version = "1.2.0"}, "jnl_1"};
  BOOST_TEST(!link_refusal(own, {{.name = "x1", .version = "1.2.0"}}));
  BOOST_TEST(link_refusal(own, {{.name = "b", .version = "1.1.0"}, "jnl_1"}).value_or("") ==
             "a and b are not linked: they run Helix 1.2.0 and 1.1.0");
}

BOOST_AUTO_TEST_SUITE_END()
