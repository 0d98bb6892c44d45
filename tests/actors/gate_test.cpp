#include "actors/tools/gate.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

using namespace helix;
using namespace helix::actors;

namespace {

std::string ruled(const char* rules, const char* args, Effect effect = Effect::write) {
  const auto policy = from_json<std::vector<PolicyRule>>(Json::parse(rules));
  const Ruling ruling =
      judge({policy, {}, "agt_a"}, Tool({.name = "mcp.box.shell", .effect = effect}), Json::parse(args));
  return fmt::format("{} by {}", name_of(ruling.action), ruling.rule);
}

/// The ruling on a refund, at a shop that also looks orders up. A last rule allows everything.
Ruling refund(const std::string& rules, const char* args) {
  static const ToolList kShop{std::make_shared<Tool>(ToolInfo{"mcp.shop.refund", "", Json::parse(R"({
        "$defs": {"Line": {"properties": {"price": {"type": "number"}}}},
        "properties": {"amount": {"anyOf": [{"type": "number"}, {"type": "string"}]}, "note": {"type": "string"},
                       "count": {"type": "integer", "default": 500}, "extra": {"type": "object"},
                       "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}}}})")}),
                              std::make_shared<Tool>(ToolInfo{
                                  "mcp.shop.lookup", "", Json::parse(R"({"properties": {"order": {}}})")})};
  const auto policy =
      from_json<std::vector<PolicyRule>>(Json::parse('[' + rules + R"(, {"tool": "*", "action": "allow"}])"));
  return judge({policy, {}, "agt_a", &kShop}, *kShop[0], Json::parse(args));
}

/// `denied`, `passed` over, or `unknown`, by one rule that denies.
std::string denial(const char* tool, const char* conditions, const char* args) {
  const Action action =
      refund(fmt::format(R"({{"tool": "{}", "args": {}, "action": "deny"}})", tool, conditions), args).action;
  return action == Action::deny ? "denied" : action == Action::hold ? "unknown" : "passed";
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

BOOST_AUTO_TEST_CASE(a_star_in_a_host_does_not_reach_into_the_path) {
  const char* rules = R"([{"tool": "*", "args": {"url": "https://*.example.com/*"}, "action": "allow"}])";
  BOOST_TEST(ruled(rules, R"({"url": "https://a.example.com/b?c"})", Effect::external) ==
             "allow by policy[1]");
  for (const char* url :
       {"https://x.test/.example.com/", "https://x.test?.example.com/", "https://x.test#.example.com/"})
    BOOST_TEST(ruled(rules, json_object("url", url).text().c_str(), Effect::external) == "hold by default");
}

BOOST_AUTO_TEST_CASE(a_condition_is_met_or_not_or_cannot_be_evaluated) {
  const std::vector<std::array<const char*, 4>> cases{
      {"mcp.shop.refund", R"({"amount": {"gt": 100}})", R"({"amount": 100})", "passed"},
      {"mcp.shop.refund", R"({"amount": {"ge": 100, "le": 100}})", R"({"amount": 1e2})", "denied"},
      {"mcp.shop.refund", R"({"amount": {"lt": 0}})", R"({"amount": -0.01})", "denied"},
      {"mcp.shop.refund", R"({"amount": {"gt": 100}})", R"({"amount": "2500"})", "unknown"},
      {"mcp.shop.refund", R"({"amount": {"gt": 100}})", "{}", "unknown"},
      {"mcp.shop.refund", R"({"count": {"gt": 100}})", "{}", "denied"},
      {"mcp.shop.refund", R"({"amount": {"gt": 100}, "note": "vip"})", R"({"note": "other"})", "passed"},
      {"mcp.shop.refund", R"({"lines.price": {"gt": 9}})", R"({"lines": [{"price": 1}, {"price": 10}]})",
       "denied"},
      {"mcp.shop.refund", R"({"lines.price": {"gt": 9}})", R"({"lines": [{"price": 1}, {}]})", "unknown"},
      {"mcp.shop.refund", R"({"lines.prise": {"gt": 9}})", R"({"lines": [{"prise": 1}]})", "unknown"},
      {"mcp.shop.refund", R"({"note.kind": "x"})", "{}", "unknown"},
      {"mcp.shop.refund", R"({"extra.kind": "x"})", R"({"extra": {"kind": "y"}})", "passed"},
      {"mcp.shop.refund", R"({"extra.a.b": "x"})", R"({"extra": {"a": "{\"b\": \"x\"}"}})", "unknown"},
      {"mcp.shop.refund", R"({"amount": "2500"})", R"({"amount": 25.0e2})", "denied"},
      {"mcp.shop.refund", R"({"amount": "2500"})", R"({"amount": "25.0e2"})", "unknown"},
      {"mcp.shop.refund", R"({"amount": "????"})", R"({"amount": 1.5e30})", "unknown"},
      {"mcp.shop.refund", R"({"note": "x"})", R"({"note": "1e5"})", "passed"},
      {"mcp.shop.refund", R"({"amount": ">100"})", R"({"amount": 5})", "unknown"},
      {"mcp.shop.*", R"({"order": "x"})", "{}", "passed"},
      {"mcp.shop.*", R"({"sum": "x"})", "{}", "unknown"},
      {"mcp.*.refund", R"({"sum": "x"})", "{}", "unknown"},
      {"*", R"({"command": "rm *"})", "{}", "passed"},
      {"mcp.*", R"({"path": "/etc/*"})", "{}", "passed"},
      {"mcp.*", R"({"ammount": "x"})", "{}", "unknown"},
      {"mcp.shop.refunds", "{}", "{}", "unknown"},
      {"mcp__shop__refund", "{}", "{}", "unknown"},
      {"refund", "{}", "{}", "unknown"},
      {"mcp.shop.close_account", "{}", "{}", "passed"},
      {"mcp.bank.refund", "{}", "{}", "passed"},
  };
  for (const auto& [tool, conditions, args, expected] : cases)
    BOOST_TEST(denial(tool, conditions, args) == expected, tool << conditions << args);
}

BOOST_AUTO_TEST_CASE(a_rule_that_cannot_be_evaluated_weakens_no_later_one) {
  const std::string slip =
      R"({"tool": "mcp.shop.refund", "args": {"sum": "1"}, "action": "allow", "effect": "read"},)";
  BOOST_TEST((refund(slip + R"({"tool": "*", "action": "deny"})", "{}").action == Action::deny));
  const Ruling held = refund(slip + R"({"tool": "*", "action": "hold", "reviewer": "finance"})", "{}");
  BOOST_TEST((held.action == Action::hold && held.reviewer == "finance" && held.effect == Effect::external));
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
    const Tool tool({.name = "helix.tool", .effect = static_cast<Effect>(random() % 3)});
    const Ruling without = judge({configured, {}, "agt_a"}, tool, Json::empty_object());
    const Ruling with = judge({configured, own, "agt_a"}, tool, Json::empty_object());
    BOOST_TEST_REQUIRE((with.action >= without.action && with.effect >= without.effect));
    if (without.action == Action::hold && with.action == Action::hold)
      BOOST_TEST_REQUIRE(with.reviewer == without.reviewer);
  }
}

BOOST_AUTO_TEST_SUITE_END()
