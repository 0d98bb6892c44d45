#include "node/api/methods.hpp"

#include "node/parameters.hpp"
#include "protocol/base/text.hpp"

namespace helix::node {
namespace {

/// Beside the parameters of all methods, the words by which a caller surely means something of Helix.
constexpr auto kMeaningfulWords =
    names("model", "provider", "tools", "prompt", "directives", "policy", "max_cycles", "max_subagents",
          "max_wall_seconds", "max_tokens", "deadline", "timeout", "schedule", "status", "offset", "page",
          "order", "sort", "until", "before", "after", "tree_root_id", "parent_run_id", "reason", "headers",
          "effort", "prefix", "filter", "expires_at", "from_agent_id", "mark_read");

/// Parameters whose purpose is to carry a credential. Their handlers hash or encrypt them.
constexpr auto kCredentialParams =
    names("api_key", "base_url", "external_mcp_servers", "token", "code", "code_verifier", "refresh_token");
constexpr auto kMethodsThatGiveTokens =
    names("key.create", "oauth.authorize", "oauth.token", "console.sign_in");

/// What a caller learns of a record that it has changed and may not read.
constexpr auto kReceiptFields = names("ok", "id", "run_id", "state", "lifecycle_state");

/// The root agent whose own credentials the parameters may quote.
std::string_view tree_named_in(JsonView params) {
  return params["tree_root_id"].view(params["agent_id"].view(params["to_agent_id"].view()));
}

JsonDoc masked_params(const storage::Secrets& secrets, const JsonDoc& params) {
  const Json given = params.json();
  const std::string_view tree = tree_named_in(params);
  if (!params.is_object() || secrets.mask_with_urls(given, tree) == given) return params;
  std::map<std::string, Json> masked;
  for (const auto& [name, value] : params.members()) {
    masked[std::string(name)] = std::ranges::count(kCredentialParams, name) > 0
                                    ? value.json()
                                    : secrets.mask_with_urls(value.json(), tree);
    // The call would be made with the mask in it.
    if (name == "args" && masked[std::string(name)] != value.json())
      fail(ErrorKind::invalid_params, "args holds a credential, which Helix does not store: leave it out");
  }
  return JsonDoc(to_json(masked));
}

Json receipt_for(const Json& record) {
  auto fields = from_json<std::map<std::string, Json>>(record);
  std::erase_if(fields,
                [](const auto& field) { return std::ranges::count(kReceiptFields, field.first) == 0; });
  return to_json(fields);
}

}  // namespace

bool has_words(std::string_view text, std::string_view query) {
  const std::string lower = to_lower(text);
  return std::ranges::all_of(split(query, ' '), [&](std::string_view word) {
    return lower.find(to_lower(word)) != std::string::npos;
  });
}

void MethodTable::add(MethodRows rows) {
  for (MethodRow& row : rows) {
    auto parameters = split(row.takes.value_or(""), ' ');
    std::erase(parameters, "");
    const std::string_view name = row.name;
    methods_[name] = {std::move(row), std::move(parameters)};
  }
}

const MethodRow* MethodTable::find(std::string_view name) const {
  const auto found = methods_.find(name);
  return found == methods_.end() ? nullptr : &found->second;
}

bool MethodTable::is_meaningful(std::string_view name) const {
  return std::ranges::count(kMeaningfulWords, name) > 0 ||
         std::ranges::any_of(methods_, [name](const auto& each) {
           return std::ranges::count(each.second.parameters, name) > 0;
         });
}

void MethodTable::refuse_dropped(const Entry& method, JsonView params) const {
  constexpr std::size_t kLongestMisspelling = 64;
  for (const auto& [name, value] : params.members()) {
    if (std::ranges::count(method.parameters, name) > 0 || value.is_null()) continue;
    if (name == "provider_id" && value.is_string() && value.view().empty())
      continue;  // every REST route adds it
    const auto word = name.substr(0, kLongestMisspelling);
    if (method.extras == Extras::refused || is_meaningful(word) || probably_meant(word, method.parameters))
      refuse_unknown(method.name, word, method.parameters);
  }
}

void MethodTable::handle(const MethodRow& method, const Call& call) const {
  Call screened = call;
  screened.reply = [&secrets = secrets_, reply = call.reply,
                    gives_token = std::ranges::count(kMethodsThatGiveTokens, method.name) > 0,
                    may_read = method.read_scope.empty() ||
                               call.caller.has(method.read_scope)](Result<Json> answer) {
    if (!answer.ok()) {
      const std::string_view why = answer.error().what();
      return reply(Error(answer.error().kind(), storage::mask_url_credentials(secrets.mask(why)),
                         answer.error().name()));
    }
    Json shown = may_read ? std::move(answer.value()) : receipt_for(answer.value());
    // A record may be older than Helix's knowledge of a credential in it.
    reply(gives_token ? std::move(shown) : secrets.mask(std::move(shown)));
  };
  const auto outcome = try_result([&] {
    screened.params = masked_params(secrets_, call.params);
    if (method.takes) refuse_dropped(static_cast<const Entry&>(method), screened.params);
    method.handler(screened);
  });
  if (!outcome.ok()) screened.reply(outcome.error());
}

}  // namespace helix::node
