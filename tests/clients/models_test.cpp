#include <boost/test/unit_test.hpp>
#include <random>

#include "clients/http/loop.hpp"
#include "clients/models/catalog.hpp"
#include "clients/models/dialect.hpp"
#include "clients/models/history.hpp"
#include "clients/models/model_call.hpp"
#include "protocol/base/text.hpp"
#include "tests/clients/stub_server.hpp"
#include "tests/support.hpp"

using namespace helix;
using namespace helix::clients;
using namespace std::chrono_literals;

namespace {

ModelOutcome outcome_of(const Dialect& dialect, ProviderKind kind,
                        std::initializer_list<std::string_view> events,
                        const HttpResponse& ending = {.status = 200}) {
  std::vector<ModelOutcome> outcomes;
  ModelCall call(dialect.reader(), {kind, {1, 10, 0.1, 2}, 3000, 1000, {}, 10s}, {},
                 [&](ModelOutcome given) { outcomes.push_back(std::move(given)); });
  for (const std::string_view event : events) call.take(event);
  if (ending.ok()) call.receive(ending.body, {});
  call.end(ending);
  BOOST_REQUIRE(outcomes.size() == 1);
  return outcomes.front();
}

ModelReply chat_reply(std::initializer_list<std::string_view> events) {
  return std::get<ModelReply>(outcome_of(kChatCompletions, ProviderKind::openai_compat, events));
}

std::string chat_calls(std::string_view pieces) {
  return fmt::format(R"({{"choices":[{{"delta":{{"tool_calls":[{}]}}}}]}})", pieces);
}

/// The request that would follow a reply.
JsonDoc replayed(const Dialect& dialect, ProviderKind kind, const ModelReply& reply) {
  const std::vector<ChatMessage> messages{{Role::user, "Go"},
                                          {Role::assistant, reply.text, reply.tool_calls, reply.native}};
  return JsonDoc::parse(
      dialect.request({.kind = kind, .base_url = "http://localhost"}, {.messages = messages}).body);
}

ModelFailure refusal(int status, std::string body, Headers headers = {}) {
  return failure_of({.status = status, .headers = std::move(headers), .body = std::move(body)},
                    *parse_time("2027-01-01T00:00:00Z"));
}

ModelOutcome ask(Model& model, std::size_t replies_so_far) {
  return awaited<ModelOutcome>([&](auto done) { model.call({.replies_so_far = replies_so_far}, {}, done); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(models)

using enum ModelFailure::Kind;

BOOST_AUTO_TEST_CASE(anthropic_blocks_go_back_in_their_places_and_to_no_other_provider) {
  const auto reply = std::get<ModelReply>(outcome_of(
      kAnthropicMessages, ProviderKind::anthropic,
      {R"({"type":"message_start","message":{"usage":{"input_tokens":100,"cache_read_input_tokens":1000,"cache_creation_input_tokens":50,"output_tokens":1}}})",
       R"({"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}})",
       R"({"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}})",
       R"({"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"f","input":{}}})",
       R"({"type":"content_block_start","index":2,"content_block":{"type":"redacted_thinking","data":"d"}})",
       R"({"type":"content_block_start","index":3,"content_block":{"type":"text","text":" "}})",
       R"({"type":"content_block_start","index":4,"content_block":{"type":"text","text":"Hi"}})",
       R"({"type":"novel"})",
       R"({"type":"message_delta","delta":{},"usage":{"input_tokens":null,"output_tokens":20}})",
       R"({"type":"message_stop"})"}));
  BOOST_TEST(reply.cost_usd == (100 + 100 + 100 + 200) / 1e6, boost::test_tools::tolerance(1e-9));
  BOOST_TEST(
      replayed(kAnthropicMessages, ProviderKind::anthropic, reply)["messages"][1]["content"].json().text() ==
      R"([{"type":"thinking","thinking":"","signature":"s"},{"type":"tool_use","id":"t","name":"f","input":{}},)"
      R"({"type":"redacted_thinking","data":"d"},{"type":"text","text":"Hi"}])");
  BOOST_TEST(replayed(kOpenAiResponses, ProviderKind::openai, reply).json().text().find("thinking") ==
             std::string::npos);
}

BOOST_AUTO_TEST_CASE(chat_calls_are_told_apart_without_an_index_or_an_id) {
  for (const char* mark : {"", R"("index":0,)", R"("id":"",)"}) {
    const auto piece = [&](std::string_view function) {
      return chat_calls(fmt::format(R"({{{}"function":{}}})", mark, function));
    };
    const auto reply =
        chat_reply({piece(R"({"name":"f","arguments":"{\"a\""})"), piece(R"({"name":"f","arguments":":1}"})"),
                    piece(R"({"name":"f","arguments":{"a":2}})"), "[DONE]"});
    BOOST_REQUIRE(reply.tool_calls.size() == 2);
    BOOST_TEST(reply.tool_calls[0].arguments.text() == R"({"a":1})");
    BOOST_TEST(reply.tool_calls[1].arguments.text() == R"({"a":2})");
  }
}

BOOST_AUTO_TEST_CASE(malformed_or_cut_off_arguments_are_flagged_and_never_patched) {
  const auto reply = chat_reply({chat_calls(R"({"index":0,"function":{"name":"whole","arguments":"{}"}},
                                               {"index":1,"function":{"name":"broken","arguments":"{\"a\":"}},
                                               {"index":2,"function":{"name":"list","arguments":"[]"}},
                                               {"index":3,"function":{"name":"cut","arguments":""}})"),
                                 R"({"choices":[{"finish_reason":"length"}]})"});
  BOOST_TEST(reply.cut_short);
  for (const ToolCall& call : reply.tool_calls) {
    BOOST_TEST(call.fault.has_value() == (call.name != "whole"));
    BOOST_TEST(call.arguments.text() == "{}");
  }
}

BOOST_AUTO_TEST_CASE(reasoning_details_are_joined_and_returned) {
  const auto reply = chat_reply(
      {R"({"choices":[{"delta":{"reasoning_details":[{"type":"t","index":0,"text":"a"}]}}]})",
       R"({"choices":[{"delta":{"reasoning_details":[{"type":"t","index":0,"text":"b","signature":"s"}]}}]})",
       R"({"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":9,"cost":0.5}})", "[DONE]"});
  BOOST_TEST(
      replayed(kChatCompletions, ProviderKind::openai_compat, reply)["messages"][1]["reasoning_details"]
          .json()
          .text() == R"([{"index":0,"signature":"s","type":"t","text":"ab"}])");
  BOOST_TEST(reply.usage.output_tokens == 4);
  BOOST_TEST(reply.cost_usd == 0.5);
}

BOOST_AUTO_TEST_CASE(a_server_that_neither_streams_nor_counts_is_understood_and_not_free) {
  const auto reply = std::get<ModelReply>(
      outcome_of(kChatCompletions, ProviderKind::openai_compat, {},
                 {.status = 200, .body = R"({"choices":[{"message":{"content":"Hello"}}]})"}));
  BOOST_TEST(reply.text == "Hello");
  BOOST_TEST(reply.cost_usd > 0.001);
}

BOOST_AUTO_TEST_CASE(a_stream_that_breaks_off_is_a_billed_failure_worth_retrying) {
  for (const std::string_view last : {"", "{not json", R"({"error":{"code":502,"message":"down"}})"}) {
    const auto failure =
        std::get<ModelFailure>(outcome_of(kChatCompletions, ProviderKind::openai_compat,
                                          {R"({"choices":[{"delta":{"content":"Hel"}}]})", last}));
    BOOST_TEST(failure.retryable);
    BOOST_TEST(failure.cost_usd > 0);
  }
}

BOOST_AUTO_TEST_CASE(a_slow_reply_goes_on_while_it_grows_and_ends_when_only_pings_come) {
  std::optional<ModelOutcome> outcome;
  ModelCall call(kChatCompletions.reader(), {.max_output_tokens = 1000, .idle_timeout = 10s}, {},
                 [&](ModelOutcome given) { outcome = std::move(given); });
  ModelCall::Instant time;
  for (int piece = 0; piece < 20; ++piece) {
    BOOST_TEST(call.receive(": wait\n\n", time += 4s));
    BOOST_TEST(call.receive("data: {\"choices\":[{\"delta\":{\"reasoning\":\"so\"}}]}\n\n", time += 4s));
  }
  BOOST_TEST(call.receive(": wait\n\n", time += 9s));
  BOOST_TEST(!call.receive("data: {}\n\n", time += 1s));
  BOOST_TEST(std::get<ModelFailure>(outcome.value()).retryable);
}

BOOST_AUTO_TEST_CASE(a_reply_is_cut_only_past_its_cap_and_even_after_it_claims_to_have_ended) {
  for (const std::optional<double> reserved_usd : {std::optional(0.01), std::optional<double>()}) {
    std::optional<ModelOutcome> outcome;
    ModelCall call(kChatCompletions.reader(),
                   {.price = {0, 10}, .max_output_tokens = 1000, .reserved_usd = reserved_usd}, {},
                   [&](ModelOutcome given) { outcome = std::move(given); });
    int tokens = 0;
    while (tokens < 10'000 &&
           call.take(R"({"choices":[{"delta":{"content":" да!"},"finish_reason":"stop"}]})"))
      ++tokens;
    BOOST_TEST(tokens == (reserved_usd ? 1000 : 5024));
    const ModelReply& reply = std::get<ModelReply>(outcome.value());
    BOOST_TEST((reply.cut_short && reply.cost_usd <= reserved_usd.value_or(1)));
  }
}

BOOST_AUTO_TEST_CASE(each_complaint_is_given_its_kind) {
  const auto check = [](int status, const char* body, ModelFailure::Kind kind, bool retryable) {
    const auto failure = refusal(status, body);
    BOOST_TEST((failure.kind == kind && failure.retryable == retryable), body);
  };
  check(400, R"({"error":{"message":"prompt is too long: 9 > 8"}})", context_overflow, false);
  check(400, R"({"error":{"type":"exceed_context_size_error"}})", context_overflow, false);
  check(400, R"([{"error":{"message":"Please pass a valid API key"}}])", auth_failed, false);
  check(429, R"({"error":{"code":"insufficient_quota"}})", auth_failed, false);
  check(429, R"({"error":{"code":"rate_limit_exceeded"}})", rate_limited, true);
  check(404, R"({"error":"no such model"})", model_invalid, false);
  check(500, R"({"error":{"message":"tools param requires --jinja flag"}})", model_invalid, false);
  check(529, R"({"error":{"type":"overloaded_error"}})", upstream_error, true);
  check(502, "<html>Bad gateway</html>", upstream_error, true);
  BOOST_TEST(!refusal(500, "", {{"x-should-retry", "false"}}).retryable);
  BOOST_TEST(refusal(400, R"([{"error":{"message":"a\nb"}}])").message ==
             "the provider answered HTTP 400: a b");
}

BOOST_AUTO_TEST_CASE(the_wait_comes_from_wherever_the_provider_put_it) {
  const auto wait = [](Headers headers, const char* body = "") {
    return refusal(429, body, std::move(headers)).retry_after.value_or(-1ms).count();
  };
  BOOST_TEST(wait({{"retry-after-ms", "20"}, {"retry-after", "1"}}) == 20);
  BOOST_TEST(wait({{"retry-after", "1.5"}}) == 1500);
  BOOST_TEST(wait({{"retry-after", "Fri, 01 Jan 2027 00:01:00 GMT"}}) == 60'000);
  BOOST_TEST(wait({{"x-ratelimit-remaining-tokens", "0"},
                   {"x-ratelimit-reset-tokens", "6m0s"},
                   {"x-ratelimit-remaining-requests", "9"},
                   {"x-ratelimit-reset-requests", "1h"}}) == 360'000);
  BOOST_TEST(wait({{"anthropic-ratelimit-tokens-remaining", "0"},
                   {"anthropic-ratelimit-tokens-reset", "2027-01-01T00:00:09Z"}}) == 9000);
  BOOST_TEST(wait({}, "Please try again in 1.2s.") == 1200);
  BOOST_TEST(wait({{"retry-after", "soon"}}) == -1);
}

BOOST_AUTO_TEST_CASE(any_history_becomes_valid_turns_that_later_messages_leave_alone) {
  std::mt19937 random(1);
  const auto pick = [&] { return std::array{"", " \n", "same", "call00001", "a.b c"}[random() % 5]; };
  for (int round = 0; round < 300; ++round) {
    std::vector<ChatMessage> messages;
    std::vector<std::string> ids_before;
    while (messages.size() < 10) {
      ChatMessage& message = messages.emplace_back(ChatMessage{static_cast<Role>(random() % 3), pick()});
      while (message.role == Role::assistant && random() % 2 == 0)
        message.tool_calls.push_back({pick(), pick()});
      const auto turns = turns_of({.messages = messages}, ProviderKind::anthropic);
      std::vector<std::string> ids;
      bool valid = !turns.front().from_model && !(turns.back().from_model && turns.back().exchanges.empty());
      for (const Turn& turn : turns) {
        valid = valid && (!trim(turn.text).empty() || (turn.text.empty() && !turn.exchanges.empty()));
        for (const AnsweredCall& each : turn.exchanges) {
          valid = valid && !trim(each.result).empty() && !each.id.empty() && !each.name.empty() &&
                  (each.id + each.name).find_first_of(". \n") == std::string::npos &&
                  std::ranges::count(ids, each.id) == 0;
          ids.push_back(each.id);
        }
      }
      BOOST_TEST(valid);
      BOOST_TEST(std::equal(ids_before.begin(), ids_before.end(), ids.begin()));
      ids_before = ids;
    }
  }
}

BOOST_AUTO_TEST_CASE(a_schema_keeps_its_properties_and_loses_the_root_that_providers_refuse) {
  BOOST_TEST(
      portable_schema(
          Json::parse(R"({"anyOf":[{"properties":{"a":{}}},{"properties":{"a":1,"b":{}}}],"required":[]})"))
          .text() == R"({"type":"object","required":[],"properties":{"a":{},"b":{}}})");
}

BOOST_AUTO_TEST_CASE(only_an_unlisted_model_close_to_home_is_free) {
  const auto price = [](const char* url, const char* model) {
    return traits_of(with_defaults({.base_url = url, .model = model})).price.input;
  };
  BOOST_TEST(price("http://127.0.0.1:8080/v1", "qwen3") == 0);
  BOOST_TEST(price("http://gpu-box:8080/v1", "qwen3") == 0);
  BOOST_TEST(price("https://example.com/v1", "qwen3") == 15);
  BOOST_TEST(price("https://example.com/v1", "gpt-5.5-pro") == 15);
  BOOST_TEST(price("https://example.com/v1", "anthropic/claude-haiku-4.5") == 1);
  BOOST_TEST(price("http://localhost/v1", "claude-haiku-4-5-20251001") == 1);
  BOOST_TEST(error_of([] { with_defaults({.base_url = "http://localhost"}); }) ==
             "a provider of kind openai_compat needs a model");
}

BOOST_AUTO_TEST_CASE(a_key_in_the_environment_is_a_whole_provider) {
  const auto providers = providers_from_environment({{"GEMINI_API_KEY", "g"},
                                                     {"OPENAI_API_KEY", ""},
                                                     {"ANTHROPIC_API_KEY", "a\n"},
                                                     {"ANTHROPIC_BASE_URL", "http://localhost:1/"}});
  BOOST_REQUIRE(providers.size() == 2);
  const auto request = kAnthropicMessages.request(with_defaults(providers[0].second), {});
  BOOST_TEST(request.url == "http://localhost:1/v1/messages");
  BOOST_TEST(request.headers.at("x-api-key") == "a");
  BOOST_TEST(providers[1].first == "gemini");
}

BOOST_AUTO_TEST_CASE(a_script_gives_each_call_its_line_and_then_ends) {
  const TempDir folder;
  const std::string file = folder.path() / "replies.jsonl";
  const ProviderSpec spec{.kind = ProviderKind::script, .file = file, .usd_per_mtok = Price{1, 2}};
  HttpLoop loop;
  write_file(file,
             "\xEF\xBB\xBF{\"text\":\"one\",\"usage\":{\"output_tokens\":500000}}\r\n\r\n"
             "{\"tool_calls\":[{\"name\":\"helix.complete\"}],\"delay_ms\":1}");
  const auto model = make_model(spec, loop);
  BOOST_TEST(std::get<ModelReply>(ask(*model, 1)).tool_calls.at(0).name == "complete");
  BOOST_TEST(std::get<ModelReply>(ask(*model, 0)).cost_usd == 1);
  BOOST_TEST(!std::get<ModelFailure>(ask(*model, 2)).retryable);

  write_file(file, "{}\n\n{\"txt\":\"two\"}\n");
  BOOST_TEST(error_of([&] { make_model(spec, loop); }) ==
             file + ":3: unknown key \"txt\"; each line of a script is one JSON object");
}

BOOST_AUTO_TEST_SUITE_END()
