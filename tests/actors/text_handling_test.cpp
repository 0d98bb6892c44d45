#include <boost/test/unit_test.hpp>
#include <random>

#include "actors/agent/conversation.hpp"
#include "storage/search/bm25.hpp"
#include "storage/secrets.hpp"

using namespace helix;
using namespace helix::actors;

namespace {

std::vector<std::pair<std::string, double>> ranking(const storage::Bm25Index& index, std::string_view query) {
  std::vector<std::pair<std::string, double>> found;
  index.search(query, [&](const std::string& id, double score) {
    found.emplace_back(id, score);
    return true;
  });
  return found;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(text_handling)

BOOST_AUTO_TEST_CASE(a_secret_is_masked_wherever_a_stream_is_cut) {
  storage::Secrets secrets;
  secrets.add("sk-\"12345678");
  const std::string text = "sk-sk-\"12345678 and sk-\"12345678";
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    const std::string first = secrets.mask(std::string_view(text).substr(0, cut));
    const std::size_t settled = secrets.settled_bytes(first);
    const std::string rest = first.substr(settled) + text.substr(cut);
    BOOST_TEST(first.substr(0, settled) + secrets.mask(std::string_view(rest)) == "sk-[MASKED] and [MASKED]");
  }
  secrets.add("anything");
  BOOST_TEST(secrets.mask(std::string_view("anything")) == "anything");
  secrets.add("87654321");
  BOOST_TEST(secrets.mask(json_object("n", 87654321, "s", text)).text() ==
             R"({"n":87654321,"s":"sk-[MASKED] and [MASKED]"})");
}

BOOST_AUTO_TEST_CASE(a_helix_token_is_masked_by_its_shape_wherever_a_stream_is_cut) {
  const storage::Secrets secrets;
  const std::string token = "hlx_" + std::string(40, 'a') + "-_9";
  const std::string text = "h hlx_short %20" + token + " _" + token + "_ and " + token;
  const std::string masked = "h hlx_short %20[MASKED] _[MASKED]_ and [MASKED]";
  BOOST_TEST(secrets.mask(std::string_view(text)) == masked);
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    const std::string first = secrets.mask(std::string_view(text).substr(0, cut));
    const std::size_t settled = secrets.settled_bytes(first);
    const std::string rest = first.substr(settled) + text.substr(cut);
    BOOST_TEST(first.substr(0, settled) + secrets.mask(std::string_view(rest)) == masked);
  }
  // Encoded bytes, such as a model's encrypted reasoning, must go back as they came.
  BOOST_TEST(!secrets.appear_in(to_json("gAAAA" + token + "AAAA")));
}

BOOST_AUTO_TEST_CASE(members_whose_names_are_masked_stay_apart) {
  storage::Secrets secrets;
  secrets.add("first-secret");
  secrets.add("other-secret", "agt_a");
  const Json given = json_object("first-secret", 1, "other-secret", 2);
  BOOST_TEST(secrets.mask(given, "agt_a").text() == R"({"[MASKED]":1,"[MASKED] 1":2})");
  BOOST_TEST(secrets.mask(given, "agt_b").text() == R"({"[MASKED]":1,"other-secret":2})");
}

BOOST_AUTO_TEST_CASE(an_address_loses_its_credentials_however_short) {
  BOOST_TEST(storage::masked_url("https://u:p@ss@host/v1?api-version=1&api-key=k&sig=s") ==
             "https://u:[MASKED]@host/v1?api-version=1&api-key=[MASKED]&sig=[MASKED]");
  BOOST_TEST(storage::masked_url("https://token@host/@a?key=") == "https://[MASKED]@host/@a?key=");
  BOOST_TEST(storage::masked_url("https://token:@host") == "https://[MASKED]:@host");
}

BOOST_AUTO_TEST_CASE(credentials_in_urls_are_masked_and_ordinary_urls_are_not) {
  BOOST_TEST(storage::mask_url_credentials("origin https://bot:ghp_0123456789ab@host/a.git (fetch)") ==
             "origin https://bot:[MASKED]@host/a.git (fetch)");
  const std::string plain = "ssh://git@host/a https://host/@name postgres://u:${PASSWORD_NAME}@db";
  BOOST_TEST(storage::mask_url_credentials(plain) == plain);
  const std::string addresses =
      "Acme,https://acme-widgets.com,pat@acme.com\nhttps://example.com?email=pat.lee@example.org "
      "|http://localhost:3000|pat.lee.the.second@example.org|";
  BOOST_TEST(storage::mask_url_credentials(addresses) == addresses);
  BOOST_TEST(storage::mask_url_credentials("postgres://app:12#long,(password)@db") ==
             "postgres://app:[MASKED]@db");
}

BOOST_AUTO_TEST_CASE(search_matches_other_forms_of_a_word_and_unspaced_scripts) {
  storage::Bm25Index index;
  index.put("a", "She invoiced them");
  index.put("b", "東京の天気");
  BOOST_TEST(ranking(index, "INVOICES").at(0).first == "a");
  BOOST_TEST(ranking(index, "天気").at(0).first == "b");
  BOOST_TEST(ranking(index, "?!").empty());
}

BOOST_AUTO_TEST_CASE(an_index_that_followed_changes_ranks_as_one_built_afresh) {
  std::mt19937 random(6);
  const auto words = [&] {
    std::string text;
    for (auto count = random() % 8; count > 0; --count) text += fmt::format("w{} ", random() % 12);
    return text;
  };
  storage::Bm25Index followed;
  std::map<std::string, std::string> documents;
  for (int round = 0; round < 300; ++round) {
    const std::string id = std::to_string(random() % 15);
    if (random() % 4 == 0) {
      followed.remove(id);
      documents.erase(id);
    } else {
      followed.put(id, documents[id] = words());
    }
    storage::Bm25Index fresh;
    for (const auto& [name, text] : documents) fresh.put(name, text);
    const std::string query = words();
    BOOST_TEST_REQUIRE((ranking(followed, query) == ranking(fresh, query)));
  }
}

BOOST_AUTO_TEST_CASE(compaction_fits_keeps_calls_paired_and_keeps_every_instruction) {
  constexpr std::size_t kTarget = 20'000;
  std::mt19937 random(7);
  Conversation conversation;
  conversation.add({Role::user, "the goal"});
  for (int tick = 0; tick < 300; ++tick) {
    if (tick % 100 == 50) conversation.add_instruction(fmt::format("instruction {}.", tick));
    const std::vector<ToolCall> calls(1 + random() % 3,
                                      {"id", "tool", json_object("a", std::string(random() % 9000, 'a'))});
    conversation.add({Role::assistant, "", calls});
    for (std::size_t each = 0; each < calls.size(); ++each)
      conversation.add({Role::tool, std::string(random() % 30'000, 'r')});
    if (conversation.bytes() <= 2 * kTarget) continue;

    conversation.compact(conversation.plan_compaction(kTarget).value());
    BOOST_TEST_REQUIRE(conversation.bytes() <= kTarget);
    std::size_t open = 0;
    for (const ChatMessage& message : conversation.messages()) {
      BOOST_TEST_REQUIRE((message.role == Role::tool) == (open > 0));
      open = message.role == Role::tool ? open - 1 : message.tool_calls.size();
    }
  }
  BOOST_TEST(conversation.messages()[0].text == "the goal");
  BOOST_TEST(
      conversation.messages()[1].text.ends_with("- instruction 50.\n- instruction 150.\n- instruction 250."));
}

BOOST_AUTO_TEST_SUITE_END()
