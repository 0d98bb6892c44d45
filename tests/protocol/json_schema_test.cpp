#include "protocol/schema/json_schema.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

#include "protocol/base/fields.hpp"

using namespace helix;

namespace {

std::string fit_of(const std::string& schema, const std::string& value) {
  const auto checked =
      try_result([&] { return JsonSchema::compiled(Json::parse(schema))->check(Json::parse(value)); });
  if (!checked.ok())
    BOOST_TEST_REQUIRE((checked.error().kind() == ErrorKind::invalid_params), checked.error().what());
  return !checked.ok() ? "refused" : checked.value() ? "unchecked" : "fits";
}

std::string quoted_run(std::size_t count, const char* tail = "") {
  return '"' + std::string(count, 'a') + tail + '"';
}

}  // namespace

BOOST_AUTO_TEST_SUITE(json_schema)

BOOST_AUTO_TEST_CASE(what_real_servers_write_is_applied) {
  // A schema, a value that fits and one that does not.
  const std::vector<std::array<const char*, 3>> cases{
      {R"({"type": "number"})", "25.0e2", R"("25.0e2")"},
      {R"({"type": "integer"})", "3.0", "3.5"},
      {R"({"type": "string", "nullable": true})", "null", "1"},
      {R"({"enum": [1, "a"]})", "1.0", R"("1")"},
      {R"({"const": false})", "false", R"("false")"},
      {R"({"multipleOf": 0.01})", "1999.99", "19.995"},
      {R"({"minimum": 0, "exclusiveMinimum": true})", "1", "0"},
      {R"({"exclusiveMaximum": 5})", "4", "5"},
      {R"({"maxLength": 2})", R"("éé")", R"("abc")"},
      {R"({"maxLength": 2})", R"("a\u0000")", R"("a\u0000bc")"},
      {R"({"type": "string", "format": "date-time"})", R"("99999999999999999999-01-01T00:00:00")", "1"},
      {R"({"pattern": "^(?!\\.)(?<name>\\p{L}+)\\u0040[^]\\d$"})", R"("Zoë@x1")", R"("Zoë@x1\n")"},
      {R"({"$ref": "#/$defs/a~1b%20c", "maximum": 5, "$defs": {"a/b c": {"minimum": 1}}})", "3", "6"},
      {R"({"$id": "https://x.test/s", "items": {"$ref": "https://x.test/s#n"}, "$defs": {"n": {"$anchor": "n", "type": "null"}}})",
       "[null]", "[0]"},
      {R"({"properties": {"a": {"anyOf": [{"type": "null"}]}, "b": {"$ref": "#/properties/a/anyOf/0"}}})",
       R"({"b": null})", R"({"b": 1})"},
      {R"({"type": "object", "properties": {"id": {"type": "integer"}, "kids": {"items": {"$ref": "#"}}}})",
       R"({"kids": [{"id": 1}]})", R"({"kids": [{"kids": [{"id": "1"}]}]})"},
      {R"({"prefixItems": [{"type": "string"}], "items": false})", R"(["a"])", R"(["a", 1])"},
      {R"({"items": [{"type": "string"}], "additionalItems": {"type": "null"}})", R"(["a", null])",
       R"(["a", 1])"},
      {R"({"uniqueItems": true})", R"([1, "1"])", "[1, 2, 1]"},
      {R"({"patternProperties": {"^x-": {"type": "string"}}, "additionalProperties": false})",
       R"({"x-a": "b"})", R"({"y": "b"})"},
      {R"({"additionalProperties": {"type": "number"}})", R"({"a": 1})", R"({"a": "1"})"},
      {R"({"propertyNames": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "string", "pattern": "^a"}}})",
       R"({"ab": 1})", R"({"b": 1})"},
      {R"({"properties": {"a": {}}, "unevaluatedProperties": false})", R"({"a": 1})", R"({"b": 1})"},
      {R"({"dependentRequired": {"a": ["b"]}})", R"({"a": 1, "b": 1})", R"({"a": 1})"},
      {R"({"properties": {"a": {"required": true}}})", R"({"a": 1})", "{}"},
      {R"({"if": {"type": "string"}, "then": {"minLength": 2}, "else": false})", R"("ab")", "1"},
      {R"({"oneOf": [{"type": "integer"}, {"minimum": 5}]})", "1", "6"},
      {R"({"properties": {"$ref": {"type": "string"}, "x-extra": false}, "x-extra": 99})", R"({"$ref": "a"})",
       R"({"x-extra": 1})"},
  };
  for (const auto& [schema, good, bad] : cases)
    BOOST_TEST(fit_of(schema, good) + ' ' + fit_of(schema, bad) == "fits refused",
               schema << fit_of(schema, good));
}

BOOST_AUTO_TEST_CASE(what_cannot_be_applied_is_said_and_hides_no_other_fault) {
  for (const char* schema :
       {R"({"$ref": "https://x.test/a.json"})", R"({"$ref": "#/$defs/absent"})", R"({"$ref": "#"})",
        R"({"allOf": [{"$ref": "#"}]})", R"({"anyOf": [{"$ref": "#"}, {"$ref": "#"}]})",
        R"({"pattern": "("})", R"({"not": {"$ref": "a.json"}})",
        R"({"oneOf": [{"$ref": "a.json"}, {"$ref": "b.json"}]})", R"({"multipleOf": 0})",
        R"({"type": "text"})", R"({"maxLength": "5"})", R"({"$dynamicRef": "#a"})"}) {
    BOOST_TEST(fit_of(schema, R"("a")") == "unchecked", schema);
  }
  const char* partly = R"({"properties": {"a": {"$ref": "a.json"}, "b": {"type": "number"}}})";
  BOOST_TEST(fit_of(partly, R"({"b": 1})") == "fits");
  BOOST_TEST(fit_of(partly, R"({"a": 1, "b": "1"})") == "refused");
}

BOOST_AUTO_TEST_CASE(large_values_are_checked_and_runaway_work_is_given_up) {
  BOOST_TEST(fit_of(R"({"pattern": "^[a-z]*$"})", quoted_run(1 << 20)) == "fits");
  BOOST_TEST(fit_of(R"({"pattern": "^(a|b)*$"})", quoted_run(50'000)) == "fits");
  BOOST_TEST(fit_of(R"({"pattern": "^(a+)+$"})", quoted_run(60, "!")) == "unchecked");
  BOOST_TEST(fit_of(R"({"pattern": "a*[bc]"})", quoted_run(1 << 20)) == "unchecked");
  BOOST_TEST(fit_of(R"({"anyOf": [{"type": "null"}, {"items": {"$ref": "#"}}]})",
                    std::string(120, '[') + std::string(120, ']')) == "fits");
  std::string doubling = R"({"$ref": "#/$defs/0", "$defs": {"60": {})";
  for (int level = 0; level < 60; ++level)
    doubling += fmt::format(R"(, "{0}": {{"allOf": [{{"$ref": "#/$defs/{1}"}}, {{"$ref": "#/$defs/{1}"}}]}})",
                            level, level + 1);
  BOOST_TEST(fit_of(doubling + "}}", "1") == "unchecked");
  BOOST_TEST(fit_of(R"({"uniqueItems": true})", to_json(std::vector<int>(100'000)).text()) == "unchecked");
}

BOOST_AUTO_TEST_CASE(no_jumble_of_keywords_crashes_it) {
  constexpr auto kKeywords =
      names("type", "$ref", "allOf", "oneOf", "not", "if", "then", "items", "prefixItems", "additionalItems",
            "contains", "properties", "patternProperties", "additionalProperties", "propertyNames",
            "required", "dependencies", "enum", "const", "pattern", "multipleOf", "minimum",
            "exclusiveMinimum", "maxLength", "uniqueItems", "id", "a");
  constexpr auto kLeaves = names("0", "-1", "2.5", "18446744073709551615", "true", "false", "null", "[]",
                                 "{}", R"("#")", R"("#/not")", R"("a")", R"("")", R"("string")");
  std::mt19937 random(13);
  const std::function<std::string(int)> jumble = [&](int depth) -> std::string {
    if (depth == 0 || random() % 4 == 0) return std::string(kLeaves[random() % kLeaves.size()]);
    if (random() % 4 == 0) return '[' + jumble(depth - 1) + ',' + jumble(depth - 1) + ']';
    std::map<std::string_view, Json> members;
    for (int count = 0; count < 3; ++count)
      members[kKeywords[random() % kKeywords.size()]] = Json::parse(jumble(depth - 1));
    return to_json(members).text();
  };
  std::set<std::string> outcomes;
  for (int round = 0; round < 1500; ++round) {
    const std::string schema = jumble(3);
    outcomes.insert(fit_of(schema, jumble(2)));
  }
  BOOST_TEST(outcomes.size() == 3U);
}

BOOST_AUTO_TEST_SUITE_END()
