#include <boost/test/unit_test.hpp>

#include "actors/executor/command_line.hpp"
#include "actors/mission/prompts.hpp"
#include "actors/mission/report.hpp"
#include "actors/mission/verdict.hpp"
#include "protocol/base/text.hpp"
#include "tests/actors/mission/story.hpp"

namespace helix::actors {

BOOST_AUTO_TEST_SUITE(mission_texts)

BOOST_AUTO_TEST_CASE(foreign_text_stays_text_in_a_report) {
  const std::string hostile = "x | y\n# Heading\n<img src=x> [a](b) @team fixes #1 \x1b[2J";
  Story story(hostile);
  story.plan({"a"});
  story.try_once(false, hostile);
  story.try_once(true, hostile, "mutate");
  const std::string report =
      report_of(story.state, *verdict_from_phases(story.state), 0, ReportReader::pull_request);
  BOOST_TEST(report.find("The `mutate` search made this patch") != std::string::npos);
  BOOST_TEST(report.find('\x1b') == std::string::npos);
  for (const std::string_view line : split(report, '\n')) {
    if (line.starts_with("    ")) continue;
    for (const char* markup : {"x | y", "# Heading", " <img", "[a](b)", "@team", "#1"}) {
      BOOST_TEST(line.find(markup) == std::string_view::npos, line);
    }
  }
}

BOOST_AUTO_TEST_CASE(any_goal_gives_a_plain_branch_name) {
  BOOST_TEST(branch_name(Story("Fix `total()`..now.lock\nand more").state) ==
             "helix/fix-total-now-lock-abcdef");
  BOOST_TEST(branch_name(Story("直して").state) == "helix/abcdef");
  BOOST_TEST(branch_name(Story(std::string(500, 'x')).state).size() < 60);
}

BOOST_AUTO_TEST_CASE(a_prompt_tells_of_refusals_and_always_fits_in_a_variable) {
  Story story(std::string(900'000, 'g'));
  story.plan({"a"});
  for (int round = 0; round < kMaxAttemptsPerPhase; ++round) {
    story.try_once(false, fmt::format("failure {} {}", round, std::string(12'000, '\0')));
  }
  const std::string prompt = attempt_prompt(story.state, story.state.attempts.back());
  BOOST_TEST(prompt.size() < 128 * 1024 - 100);
  BOOST_TEST(prompt.find('\0') == std::string::npos);
  BOOST_TEST(prompt.find("failure 49") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(each_preset_has_its_cost_read_from_its_own_report) {
  const auto cost = [](Preset preset, std::string_view report) {
    return reported_cost({.preset = preset}, report).value_or(-1);
  };
  BOOST_TEST(cost(Preset::claude, R"({"type": "result", "total_cost_usd": 0.25})") == 0.25);
  BOOST_TEST(cost(Preset::mini, "{\n\"info\": {\"model_stats\": {\"instance_cost\": 0.5}}}") == 0.5);
  BOOST_TEST(
      cost(Preset::aider,
           "{\"properties\": {\"cost\": 0.25}}\n{\"event\": \"exit\"}\n{\"properties\": {\"cost\": 0.5}}") ==
      0.75);
  const std::string turn =
      R"({"type": "turn.completed", "usage": {"input_tokens": 1000, "cached_input_tokens": 0, "output_tokens": 10}})";
  BOOST_TEST(cost(Preset::codex, turn) > 0);
  BOOST_TEST(cost(Preset::codex, turn + "\nnoise\n" + turn) == 2 * cost(Preset::codex, turn));
  BOOST_TEST(
      cost(Preset::gemini,
           R"({"stats": {"models": {"gemini-2.5-pro": {"tokens": {"prompt": 1000, "candidates": 10}}}}})") >
      0);
  for (const char* nothing : {"", "crashed", R"({"total_cost_usd": -3})", R"({"total_cost_usd": "1"})"}) {
    BOOST_TEST(cost(Preset::claude, nothing) == -1);
  }
  BOOST_TEST(*reported_cost({.command = {"agent"}}, "0.125\n") == 0.125);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace helix::actors
