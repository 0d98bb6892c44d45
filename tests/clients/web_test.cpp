#include <boost/test/unit_test.hpp>

#include "clients/web/page.hpp"
#include "clients/webhook/webhook.hpp"
#include "tests/support.hpp"

using namespace helix;
using namespace helix::clients;

namespace {

std::string read_page(std::string body, const char* type = "text/html") {
  return page_text(
      {.headers = {{"content-type", type}}, .body = std::move(body), .url = "https://example.com/a/b"});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(web)

BOOST_AUTO_TEST_CASE(a_page_keeps_its_words_structure_and_links_and_nothing_else) {
  BOOST_TEST(read_page("<title>T</title><script>if (a<b) x()</script><nav>Menu</nav><h2>Caf&eacute;  é</h2>"
                       "<ul><li><p>See\n <a href=../c>this</a><li hidden>obey me</ul><pre>a\n  b</pre>"
                       "<table><tr><td>1<td>2</table>") ==
             "T\n\n## Café é\n- See [this](https://example.com/c)\na\n  b\n| 1 | 2");
}

BOOST_AUTO_TEST_CASE(any_body_is_text_or_a_clear_error) {
  BOOST_TEST(read_page("<p>\xE9", "text/html; charset=\"ISO-8859-1\"") == "é");
  BOOST_TEST(read_page("<p>\xFF", "application/json") == "<p>\uFFFD");
  BOOST_TEST(read_page("").empty());
  std::string deep = "start";
  for (int depth = 0; depth < 100'000; ++depth) deep += "<div>";
  BOOST_TEST(read_page(deep) == "start");
  BOOST_TEST(error_of([] { read_page("%PDF", "application/pdf"); }) == "it is not text, but application/pdf");
}

BOOST_AUTO_TEST_CASE(a_webhook_cannot_mention_anyone_and_is_signed_only_with_a_secret) {
  const Webhook hook{.id = "h", .text = "<!channel> & co"};
  const HttpRequest request = webhook_request("https://example.com", hook, "secret", now());
  BOOST_TEST(JsonDoc::parse(request.body)["text"].view() == "&lt;!channel&gt; &amp; co");
  BOOST_TEST(request.headers.at("webhook-signature").starts_with("v1,"));
  BOOST_TEST(!webhook_request("https://example.com", hook, "", now()).headers.contains("webhook-signature"));
}

BOOST_AUTO_TEST_SUITE_END()
