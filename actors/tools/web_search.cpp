#include "actors/tools/built_in.hpp"
#include "clients/http/address.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxQueryBytes = 2000;
constexpr std::size_t kMaxHits = 5;
constexpr std::size_t kMaxSnippetBytes = 600;

clients::HttpRequest search_request(const config::SearchConfig& search, const std::string& key,
                                    std::string_view query) {
  if (search.kind == config::SearchEngine::exa) {
    const Json body = json_object("query", query, "numResults", kMaxHits, "contents",
                                  json_object("text", json_object("maxCharacters", kMaxSnippetBytes)));
    return clients::json_post(search.url, body.text(), {{"x-api-key", key}});
  }
  const char joint = search.url.find('?') == std::string::npos ? '?' : '&';
  return {.url = fmt::format("{}{}format=json&q={}", search.url, joint, clients::url_escape(query)),
          .headers = clients::bearer(key)};
}

ToolResult search_hits(const clients::HttpResponse& response) {
  if (!response.ok()) fail(ErrorKind::internal, "the search failed: {}", response.problem());
  const JsonDoc body = response.json();
  if (!body["results"].is_array())
    fail(ErrorKind::internal, "the url of [search] does not answer with search results");
  std::vector<Json> hits;
  for (const JsonView hit : body["results"].items()) {
    if (hits.size() == kMaxHits) break;
    hits.push_back(json_object("title", one_line(hit["title"].view()), "url", hit["url"], "snippet",
                               one_line(hit["content"].view(hit["text"].view()), kMaxSnippetBytes),
                               "published", hit["publishedDate"]));
  }
  return {.text = json_object("results", hits).text()};
}

class WebSearch final : public OutsideTool {
 public:
  WebSearch(const config::Settings& settings, clients::HttpLoop& loop)
      : OutsideTool(web_search_info()), settings_(settings), loop_(loop) {}

  std::optional<std::string> missing() const override {
    const auto search = settings_.config()->search;
    if (!search) return "the configuration has no [search] table";
    if (search->api_key_env.empty() || !settings_.credential(search->api_key_env).empty())
      return std::nullopt;
    return search->api_key_env + " is not set";
  }

  void check(JsonView args) const override {
    const std::string_view query = trim(args["query"].view());
    if (query.empty() || query.size() > kMaxQueryBytes)
      fail(ErrorKind::invalid_params, "query must be text of 1 to {} bytes", kMaxQueryBytes);
  }

  Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
    const auto search = settings_.config()->search;
    if (!search) fail(ErrorKind::lifecycle_conflict, "the configuration no longer has a [search] table");
    auto request =
        search_request(*search, settings_.credential(search->api_key_env), JsonDoc(use.args)["query"].view());
    request.timeout = std::chrono::seconds(30);
    request.holder = use.holder;
    return loop_.send(std::move(request), [done = std::move(done)](clients::HttpResponse response) {
      done(try_result([&] { return search_hits(response); }));
    });
  }

 private:
  const config::Settings& settings_;
  clients::HttpLoop& loop_;
};

}  // namespace

ToolInfo web_search_info() {
  return {"helix.web_search", "Search the web. Gives up to five results, each with a title, URL and snippet.",
          Json::parse(
              R"({"type": "object", "required": ["query"], "properties": {"query": {"type": "string"}}})"),
          Effect::read};
}

std::shared_ptr<const Tool> make_web_search(const config::Settings& settings, clients::HttpLoop& loop) {
  return std::make_shared<WebSearch>(settings, loop);
}

}  // namespace helix::actors
