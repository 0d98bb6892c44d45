#include "actors/review/review_queue_actor.hpp"
#include "actors/tools/catalog.hpp"
#include "actors/tools/mcp/mcp_tool.hpp"
#include "storage/schema.hpp"
#include "tests/actors/stage.hpp"

using namespace helix;
using namespace helix::actors;
using namespace std::chrono_literals;

namespace {

/// The real review queue, between a network that the test answers and runs that only listen.
struct Desk {
  struct Network final : Notifier {
    using Notifier::Notifier;
    void notify(const Hold& hold, const std::string& /*url*/,
                const std::function<void(NoticeOutcome)>& done) override {
      notices.emplace_back(hold.id, done);
    }
    void poll(const clients::CivicChallenge& /*challenge*/,
              std::function<void(clients::CivicPoll)> done) override {
      polls.push_back(done);
    }

    std::vector<std::pair<std::string, std::function<void(NoticeOutcome)>>> notices;
    std::vector<std::function<void(clients::CivicPoll)>> polls;
  };

  Desk() {
    runs.connect([this]<class Message>(Message message, auto reply) {
      if constexpr (std::same_as<Message, ToRun>) {
        sent.push_back(std::move(message.command));
        if (reply) reply(Json::empty_object());
      }
    });
    spawn_review_queue(stage.system, reviews, {journal.durable(), settings, toolbox, network, runs, stage});
  }

  fs::path configured() const {
    write_file(folder.path() / "helix.toml", "reviewers.finance.notify = \"https://chat.example/hook\"");
    return folder.path() / "helix.toml";
  }

  Hold store(const std::string& reviewer = "finance", const Json& resume = {}) {
    Hold hold{{.tool_name = "helix.send_email", .reviewer = reviewer, .resume = resume},
              timeline.next("hld"),
              "run_1"};
    save(hold);
    return hold;
  }

  void save(const Hold& hold, const Hold* before = nullptr) {
    storage::Batch batch(journal.latest());
    storage::put(batch, hold, before);
    journal.commit(std::move(batch), [](const Result<>&) {});
    journal.write_waiting();
  }

  Hold open(const std::string& reviewer = "finance", const Json& resume = {}) {
    Hold hold = store(reviewer, resume);
    reviews.send(HoldOpened{hold});
    timeline.settle();
    return hold;
  }

  bool has_timers() { return timeline.ask(reviews, FindHoldTimers{}).value(); }

  TempDir folder;
  Timeline timeline;
  storage::Secrets secrets;
  config::Settings settings{configured(), {}, secrets, check_spelling};
  storage::Journal journal{folder.path() / "journal", "secret", {}, storage::Journal::Writing::by_hand};
  clients::HttpLoop loop;
  Toolbox toolbox;
  Stage stage{timeline};
  Network network{settings, loop, timeline};
  Runs runs;
  Reviews reviews;
  std::vector<RunCommand> sent;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(review_queue, Desk)

BOOST_AUTO_TEST_CASE(only_the_named_reviewers_verdict_reaches_the_run) {
  const HoldAnswer verdict{store().id, Decision::approve};
  BOOST_TEST((timeline.ask(reviews, ReviewHold{"owner", verdict}).error().kind() == ErrorKind::authz_denied));
  BOOST_TEST(sent.empty());
  BOOST_TEST(timeline.ask(reviews, ReviewHold{"finance", verdict}).ok());
  BOOST_TEST(std::get<DecideHold>(sent.at(0)).by == "finance");
}

BOOST_AUTO_TEST_CASE(a_notice_is_tried_nine_times_ever_more_slowly_and_its_failure_is_recorded) {
  open();
  for (std::size_t attempt = 1; attempt < 9; ++attempt) {
    network.notices.back().second({"refused"});
    const Millis wait = std::min<Millis>(Millis(250 << (2 * attempt)), 1h);
    timeline.pass(wait - 1ms);
    BOOST_TEST((network.notices.size() == attempt && has_timers()));
    timeline.pass(1ms);
    BOOST_TEST_REQUIRE(network.notices.size() == attempt + 1);
  }
  network.notices.back().second({"refused"});
  timeline.pass(24h);
  const HoldNotified notice = std::get<RecordNotice>(sent.at(0)).notice;
  BOOST_TEST((network.notices.size() == 9 && sent.size() == 1 && !notice.delivered && !has_timers()));
}

BOOST_AUTO_TEST_CASE(a_decided_hold_gets_no_further_notice) {
  const Hold pending = open();
  network.notices.back().second({"refused"});
  Hold decided = pending;
  decided.state = HoldState::approved;
  save(decided, &pending);
  timeline.pass(24h);
  BOOST_TEST((network.notices.size() == 1 && sent.empty() && !has_timers()));
}

BOOST_AUTO_TEST_CASE(holds_found_at_a_start_are_told_of_eight_at_a_time_oldest_first) {
  std::vector<std::string> ids(20);
  for (std::string& id : ids) id = store().id;
  store("owner");  // who has no address
  timeline.ask(reviews, TakeUpHolds{"http://helix.test"});
  for (std::size_t told = 0; told < ids.size(); ++told) {
    BOOST_TEST_REQUIRE(network.notices.size() == std::min(told + 8, ids.size()));
    BOOST_TEST(network.notices[told].first == ids[told]);
    network.notices[told].second({});
    timeline.settle();
  }
  BOOST_TEST((sent.size() == ids.size() && !has_timers()));
}

BOOST_AUTO_TEST_CASE(an_authorization_is_polled_until_it_is_given) {
  using enum clients::CivicPoll::State;
  open("owner", to_json(Authorization{{.poll_url = "https://civic.example/job"}}));
  timeline.pass(500ms);
  network.polls.at(0)({waiting});
  timeline.pass(625ms);
  BOOST_TEST(sent.empty());
  network.polls.at(1)({failed});
  timeline.pass(1h);
  BOOST_TEST(
      (network.polls.size() == 2 && std::get<DecideHold>(sent.at(0)).verdict.decision == Decision::reject));
}

BOOST_AUTO_TEST_SUITE_END()
