#include "actors/tools/gate.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

using namespace helix;
using namespace helix::actors;

namespace {

std::string ruled(const char* rules, const char* args, Effect effect = Effect::write) {
  const auto policy = from_json<std::vector<PolicyRule>>(Json::parse(rules));
  const Ruling ruling =
      judge({policy, {}, "agt_a"}, {.name = "mcp.box.shell", .effect = effect}, Json::parse(args));
  return fmt::format("{} by {}", name_of(ruling.action), ruling.rule);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(gate)

BOOST_AUTO_TEST_CASE(the_first_matching_rule_wins_and_the_effect_decides_otherwise) {
  const char* rules = R"([{"tool": "mcp.*", "agent": "b", "action": "deny"},
                          {"tool": "mcp.box.*", "args": {"options.force": "true"}, "action": "deny"},
                          {"tool": "mcp.box.shell", "args": {"n": "1?"}, "action": "hold"}])";
  BOOST_TEST(ruled(rules, R"({"options": {"force": true}, "n": 12})") == "deny by policy[2]");
  BOOST_TEST(ruled(rules, R"({"n": 12})") == "hold by policy[3]");
  BOOST_TEST(ruled(rules, "{}") == "allow by default");
  BOOST_TEST(ruled(rules, "{}", Effect::external) == "hold by default");
}

BOOST_AUTO_TEST_CASE(a_rule_for_one_command_does_not_allow_a_chain) {
  const char* rules = R"([{"tool": "*", "args": {"command": "cd *"}, "action": "allow"}])";
  BOOST_TEST(ruled(rules, R"({"command": "cd sub && cd deeper"})") == "allow by policy[1]");
  for (const char* joint : {" && ", ";", " | ", "\n", " & ", " $(", " `", " > ", " || "}) {
    const Json args = json_object("command", fmt::format("cd sub{}touch marker", joint));
    BOOST_TEST(ruled(rules, args.text().c_str()) == "hold by policy[1]");
  }
}

BOOST_AUTO_TEST_CASE(a_denial_finds_its_command_anywhere_in_a_chain_or_list) {
  const char* rules = R"([{"tool": "*", "args": {"command": "rm *"}, "action": "deny"}])";
  BOOST_TEST(ruled(rules, R"({"command": "cd sub;RM -r ."})") == "deny by policy[1]");
  BOOST_TEST(ruled(rules, R"({"command": ["ls", "rm x"]})") == "deny by policy[1]");
  BOOST_TEST(ruled(rules, R"({"command": "confirm it"})") == "allow by default");
}

BOOST_AUTO_TEST_CASE(an_allowed_folder_cannot_be_climbed_out_of) {
  const char* rules = R"([{"tool": "*", "args": {"path": "docs/*"}, "action": "allow"}])";
  BOOST_TEST(ruled(rules, R"({"path": "docs/a..b"})", Effect::external) == "allow by policy[1]");
  BOOST_TEST(ruled(rules, R"({"path": "docs/../keys"})", Effect::external) == "hold by policy[1]");
}

BOOST_AUTO_TEST_CASE(an_agents_own_rules_never_loosen) {
  std::mt19937 random(5);
  const auto some_rules = [&](const char* reviewer) {
    std::vector<PolicyRule> rules(random() % 3);
    for (PolicyRule& rule : rules) {
      rule = {random() % 2 == 0 ? "*" : "other", "",      {}, static_cast<Action>(random() % 3),
              static_cast<Effect>(random() % 3), reviewer};
    }
    return rules;
  };
  for (int round = 0; round < 2000; ++round) {
    const auto configured = some_rules("legal");
    const auto own = some_rules("accomplice");
    const ToolInfo tool{.name = "helix.tool", .effect = static_cast<Effect>(random() % 3)};
    const Ruling without = judge({configured, {}, "agt_a"}, tool, Json::empty_object());
    const Ruling with = judge({configured, own, "agt_a"}, tool, Json::empty_object());
    BOOST_TEST_REQUIRE((with.action >= without.action && with.effect >= without.effect));
    if (without.action == Action::hold && with.action == Action::hold)
      BOOST_TEST_REQUIRE(with.reviewer == without.reviewer);
  }
}

BOOST_AUTO_TEST_SUITE_END()
