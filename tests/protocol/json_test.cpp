#include "protocol/base/json.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

#include "protocol/base/fields.hpp"
#include "protocol/base/text.hpp"
#include "protocol/events/agent.hpp"
#include "protocol/events/run.hpp"
#include "protocol/model.hpp"
#include "tests/support.hpp"

using namespace helix;

BOOST_AUTO_TEST_SUITE(json)

BOOST_AUTO_TEST_CASE(any_bytes_are_written_as_json_that_reads_back) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, '\0');
    for (char& c : bytes) c = static_cast<char>(random());
    BOOST_TEST(JsonDoc::parse(to_json(bytes).text()).string() == valid_utf8(bytes));
  }
}

BOOST_AUTO_TEST_CASE(every_byte_is_escaped_as_it_must_be_wherever_it_stands) {
  for (int byte = 0; byte < 256; ++byte) {
    for (std::size_t at = 0; at < 40; ++at) {
      std::string text(40, 'a');
      text[at] = static_cast<char>(byte);
      BOOST_TEST(JsonDoc::parse(to_json(text).text()).string() == valid_utf8(text));
      BOOST_TEST(JsonDoc(to_json(text)).string() == valid_utf8(text));
    }
  }
  BOOST_TEST(to_json("\"\\/\b\f\n\r\t\x1b\x7f\u00e9").text() ==
             "\"\\\"\\\\/\\b\\f\\n\\r\\t\\u001B\x7f\u00e9\"");
}

BOOST_AUTO_TEST_CASE(a_byte_that_may_not_stand_in_a_string_is_refused_wherever_it_stands) {
  for (int byte = 0; byte < 256; ++byte) {
    for (std::size_t at = 0; at < 40; ++at) {
      const std::string text =
          '"' + std::string(at, 'x') + static_cast<char>(byte) + "x\u20ac\U0001F600xxxxxxxxxxxxxxx\"";
      const bool allowed = byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
      BOOST_TEST(try_result([&] { JsonDoc::parse(text); }).ok() == allowed);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_live_event_gives_the_payload_that_its_text_would) {
  const auto same = [](const auto& payload) {
    using Type = std::decay_t<decltype(payload)>;
    const Draft draft = draft_of(payload);
    const std::string wire = event_head("run_a", 1, draft.type, now()) +
                             merged(draft.envelope, draft.content).text().substr(1) + '}';
    const Type live = Event(1, wire, draft.origin).as<Type>().value();
    const Type folded = Event(1, wire).as<Type>().value();
    return live.text == folded.text && live.cost_usd == folded.cost_usd && to_json(live) == to_json(folded);
  };
  BOOST_TEST(
      same(ModelReasoned{.text = "caf\u00e9\u2028\n", .tool_calls = {{.name = "a"}}, .cost_usd = 0.1}));
  BOOST_TEST(same(ModelReasoned{.text = "caf\xe9"}));
  BOOST_TEST(same(ModelReasoned{.cost_usd = INFINITY}));
}

namespace {

/// Gives every field a random value, awkward ones among them.
template <class T>
void scramble(T& value, std::mt19937& random) {
  constexpr auto kTexts = names("", "plain", "caf\u00e9\u2028\n", "caf\xe9", "\"\\\x01");
  constexpr auto kJson = names("null", "{}", R"({"a":[1.5,null,"\u2028"]})", "-0.0");
  constexpr std::array kNumbers{0.0, 0.1, -1e-300, 1e21, double{INFINITY}};
  if constexpr (std::same_as<T, Json>) {
    // A field that has a default, such as a call's arguments, is never null.
    value = Json::parse(kJson[value.is_null() ? random() % kJson.size() : 1 + random() % (kJson.size() - 1)]);
  } else if constexpr (std::same_as<T, std::string>) {
    value = kTexts[random() % kTexts.size()];
  } else if constexpr (std::floating_point<T>) {
    value = kNumbers[random() % kNumbers.size()];
  } else if constexpr (std::integral<T>) {
    value = static_cast<T>(random() % 3 * 1000);
  } else if constexpr (NamedEnum<T>) {
    value = static_cast<T>(random() % enum_names(value).size());
  } else if constexpr (Optional<T>) {
    if (random() % 2 == 0) scramble(value.emplace(), random);
  } else if constexpr (List<T>) {
    value.resize(random() % 3);
    for (auto& item : value) scramble(item, random);
  } else {
    value.fields([&](std::string_view /*name*/, auto& field, FieldFlags = 0) { scramble(field, random); });
  }
}

template <ReadsBack T>
void check_both_routes() {
  std::mt19937 random(3);
  int shortcuts = 0;
  for (int round = 0; round < 500; ++round) {
    T payload;
    scramble(payload, random);
    const Draft draft = draft_of(payload);
    const std::string wire = event_head("run_a", 1, draft.type, now()) +
                             merged(draft.envelope, draft.content).text().substr(1) + '}';
    shortcuts += draft.origin != nullptr ? 1 : 0;
    BOOST_TEST_REQUIRE(to_json(*Event(1, wire, draft.origin).as<T>()).text() ==
                       to_json(*Event(1, wire).as<T>()).text());
  }
  BOOST_TEST(shortcuts > 0);
}

}  // namespace

BOOST_AUTO_TEST_CASE(every_payload_that_skips_its_text_agrees_with_it) {
  check_both_routes<BudgetReserved>();
  check_both_routes<BudgetSettled>();
  check_both_routes<ModelCalled>();
  check_both_routes<ModelReasoned>();
  check_both_routes<ToolCalled>();
  check_both_routes<ToolReturned>();
}

BOOST_AUTO_TEST_CASE(no_character_that_may_end_a_line_is_written_as_itself) {
  BOOST_TEST(to_json("\u00e9\u2028\u2029\u0085").text() == "\"\u00e9\\u2028\\u2029\\u0085\"");
}

BOOST_AUTO_TEST_CASE(numbers_keep_every_digit) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 2000; ++round) {
    const double value = std::uniform_real_distribution(-1e9, 1e9)(random);
    BOOST_TEST(JsonDoc::parse(to_json(value).text()).number() == value);
  }
  BOOST_TEST(Json::parse("[18446744073709551615, -3]").text() == "[18446744073709551615,-3]");
}

BOOST_AUTO_TEST_CASE(extreme_numbers_are_read_or_refused) {
  const Json read = Json::parse("[0e-50, 1e-400, 4.9e-324, -1.7976931348623157e308, 1E+2, 1e-99999999999]");
  BOOST_TEST(read.text() == "[0.0,0.0,5e-324,-1.7976931348623157e308,100.0,0.0]");
  BOOST_TEST(JsonDoc(read).json().text() == read.text());
  BOOST_CHECK_THROW(Json::parse("9e308"), Error);
}

BOOST_AUTO_TEST_CASE(ambiguous_or_hostile_text_is_refused) {
  BOOST_TEST(error_of([] { Json::parse(std::string(1'000'000, '[') + std::string(1'000'000, ']')); }) ==
             "JSON nests deeper than 128 levels");
  BOOST_TEST(error_of([] { Json::parse(R"({"to":"a","to":"b"})"); }) == "a JSON object names \"to\" twice");
  BOOST_CHECK_THROW(Json::parse(std::string_view("{}\0junk", 7)), Error);
  BOOST_CHECK_THROW(Json::parse("\"\xff\""), Error);
}

BOOST_AUTO_TEST_CASE(a_bad_field_is_named_by_its_path) {
  const auto read = [](const char* text) {
    return error_of([&] { from_json<ProviderSpec>(Json::parse(text)); });
  };
  BOOST_TEST(read("{}") == "kind is required");
  BOOST_TEST(read(R"({"kind":"script","usd_per_mtok":{"input":"1"}})") ==
             "usd_per_mtok.input must be a number");
  BOOST_TEST(read(R"({"kind":"x"})") ==
             "kind must be one of: openai_compat, anthropic, openai, gemini, script");
  BOOST_TEST(read(R"({"kind":"script","model":null,"other":1})").empty());
}

BOOST_AUTO_TEST_CASE(times_read_back_and_honour_offsets) {
  BOOST_TEST(format_time(*parse_time("2026-04-24T12:00:00.25+02:00")) == "2026-04-24T10:00:00.250Z");
  BOOST_TEST(!parse_time("2026-02-30T00:00:00Z"));
  BOOST_TEST(parse_duration("1h30m")->count() == 5'400'000);
  BOOST_TEST(!parse_duration("30"));
}

BOOST_AUTO_TEST_CASE(text_cannot_command_a_terminal_or_be_cut_inside_a_character) {
  BOOST_TEST(printable("a\x1b[2J\r\nb") == "a\uFFFD[2J\nb");
  BOOST_TEST(clip("a\U0001F600", 3) == "a...");
}

BOOST_AUTO_TEST_SUITE_END()
