#include "actors/bid/bid.hpp"

#include "tests/actors/stage.hpp"

namespace helix::actors {
namespace {

using namespace std::chrono_literals;
using clients::ModelFailure;

/// Gives its outcomes in turn, and then no answer.
struct TurnTakingModel final : clients::Model {
  const clients::ModelTraits& traits() const override { return known; }
  Cancel call(const ModelRequest& /*request*/, std::function<void(std::string_view)> /*on_text*/,
              std::function<void(clients::ModelOutcome)> done) override {
    if (++calls <= outcomes.size()) done(outcomes[calls - 1]);
    return [this] { ++cancels; };
  }

  clients::ModelTraits known;
  std::vector<clients::ModelOutcome> outcomes;
  std::size_t calls = 0;
  int cancels = 0;
};

struct BidRig {
  void bid(std::vector<clients::ModelOutcome> outcomes) {
    model->outcomes = std::move(outcomes);
    ask_model(stage.system, model, MakeBid{2, "safe", {.tool = {"submit_bid"}, .time_limit = 90s}},
              [this](Result<MakeBid::Reply> answer) { answers.push_back(answer.value()); });
    timeline.settle();
  }

  const MakeBid::Reply& answer() {
    BOOST_TEST_REQUIRE(answers.size() == 1U);
    return answers.front();
  }

  static ModelReply calling(std::string_view arguments) {
    return {.tool_calls = {{"call_1", "submit_bid", Json::parse(arguments)}}, .cost_usd = 0.25};
  }

  const ModelFailure busy{ModelFailure::Kind::rate_limited, "busy", true};
  const std::shared_ptr<TurnTakingModel> model = std::make_shared<TurnTakingModel>();
  std::vector<MakeBid::Reply> answers;
  Timeline timeline;
  Stage stage{timeline};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(bids, BidRig)

BOOST_AUTO_TEST_CASE(a_bid_is_asked_for_again_after_the_pause_that_the_provider_names) {
  ModelFailure later = busy;
  later.retry_after = 20s;
  bid({later, calling(R"({"summary": "Round it", "files": ["a.py"], "confidence": 7})")});
  timeline.pass(19s);
  BOOST_TEST((model->calls == 1 && answers.empty()));
  timeline.pass(10min);
  BOOST_TEST(to_json(answer().event).text() ==
             to_json(BidPlaced{2, "safe", "", "Round it", {"a.py"}, 1.0}).text());
  BOOST_TEST((answer().claimed_usd == 0.25));
}

BOOST_AUTO_TEST_CASE(three_failures_are_no_bid) {
  bid({busy, busy, busy, calling("{}")});
  timeline.pass(10min);
  BOOST_TEST((model->calls == 3 && answer().event.summary == "busy" && !answer().event.confidence));
}

BOOST_AUTO_TEST_CASE(a_failure_that_was_billed_is_the_last) {
  ModelFailure billed = busy;
  billed.cost_usd = 0.5;
  bid({billed, calling("{}")});
  timeline.pass(10min);
  BOOST_TEST((model->calls == 1 && answer().claimed_usd == 0.5));
}

BOOST_AUTO_TEST_CASE(an_answer_that_cannot_be_read_is_paid_for_and_is_no_bid) {
  bid({calling(R"({"confidence": "high"})")});
  BOOST_TEST(answer().event.summary == "confidence must be a number");
  BOOST_TEST((answer().claimed_usd == 0.25 && !answer().event.confidence));
}

BOOST_AUTO_TEST_CASE(a_call_is_cut_off_at_the_time_limit_and_its_cost_is_unknown) {
  bid({busy});
  timeline.pass(89s);
  BOOST_TEST((model->calls == 2 && answers.empty()));
  timeline.pass(1s);
  BOOST_TEST(answer().event.summary == "the model gave no answer in time");
  BOOST_TEST((model->cancels == 1 && !answer().claimed_usd));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace helix::actors
