#include "node/api/screening.hpp"

#include "node/api/parameters.hpp"
#include "protocol/base/spelling.hpp"
#include "protocol/base/text.hpp"
#include "storage/secrets.hpp"

namespace helix::actors {
namespace {

/// AEP lets a client send parameters of its own. Helix's additions take none.
enum class Extras { refused, allowed };

/// What a method takes and gives.
struct Signature {
  std::string_view method;
  /// The names of its parameters, separated by spaces. None where its handler checks them itself.
  std::optional<std::string_view> takes;
  Extras extras = Extras::refused;
  std::string_view read_scope;  ///< of the stored record that it answers with, if its own scope is another
};

constexpr auto kSignatures = std::to_array<Signature>({
    {"key.create", "name scopes"},
    {"key.list", ""},
    {"key.revoke", "name"},
    {"key.whoami", ""},
    {"console.sign_out", ""},
    {"node.status", ""},
    {"node.stop", "only_if_idle"},
    {"node.backup", "folder"},
    {"node.resume", ""},
    {"node.gc", "older_than dry_run"},
    {"cluster.status", ""},
    {"cluster.forget", "name"},

    {"agent.create",
     "name constitution toolset ceilings budgets runner external_mcp_servers subject_ids metadata",
     Extras::allowed},
    {"agent.get", "agent_id include prompt_history_cursor", Extras::allowed},
    {"agent.list", "root_agent_id parent_agent_id lifecycle_state subject_id top_only cursor limit",
     Extras::allowed},
    {"agent.update",
     "agent_id name constitution ceilings budgets runner external_mcp_servers metadata "
     "id toolset subject_ids parent_agent_id root_agent_id lifecycle_state",
     Extras::allowed, "agent.read"},
    {"agent.approve_prompt_change", "agent_id pending_change_id approve comment", Extras::allowed},
    {"agent.cancel", "agent_id", Extras::allowed, "agent.read"},
    {"agent.archive", "agent_id", Extras::allowed, "agent.read"},

    {"run.create", "agent_id goal inputs subject_ids idempotency_key budget_usd", Extras::allowed,
     "run.read"},
    {"run.get", "run_id", Extras::allowed},
    {"run.list", "agent_id state query top_only cursor limit", Extras::allowed},
    {"run.cancel", "run_id", Extras::allowed, "run.read"},
    {"run.continue", "run_id", Extras::allowed, "run.read"},
    {"run.pause", "run_id", Extras::refused, "run.read"},
    {"run.say", "run_id text", Extras::refused, "run.read"},
    {"run.fork", "run_id event_id text"},
    {"mission.diff", "run_id attempt"},
    {"mission.apply", "run_id attempt"},
    {"id.resolve", "kind id"},
    {"hold.list", "state run_id reviewer cursor limit"},
    {"hold.get", "hold_id"},
    {"hold.decide", "hold_id decision args comment release", Extras::refused, "run.read"},
    {"artifact.get", "artifact_id", Extras::allowed},
    {"artifact.list", "run_id agent_id subject_id cursor limit", Extras::allowed},
    {"artifact.delete", "artifact_id", Extras::allowed},

    {"memory.write", "tree_root_id namespace key value subject_id ttl_seconds", Extras::allowed},
    {"memory.read", "tree_root_id namespace key subject_id cursor limit", Extras::allowed},
    {"memory.search", "tree_root_id namespace query k subject_id", Extras::allowed},
    // A filter that was dropped here would delete more than was meant.
    {"memory.delete", "tree_root_id id namespace key subject_id"},
    {"memory.list", "agent_id query cursor limit"},
    {"message.send", "to_agent_id body run_id subject_ids tree_root_id", Extras::allowed, "run.read"},
    {"message.inbox", "agent_id run_id", Extras::allowed},
    {"message.list", "agent_id run_id tree_root_id cursor limit", Extras::allowed},

    {"subject.read", "subject_id paged cursor", Extras::allowed},
    {"subject.export", "subject_id paged cursor", Extras::allowed},
    // A dropped `preview`, or the like, would erase what the caller meant to keep.
    {"subject.erase", "subject_id mode"},
    {"subject.list", "limit after"},

    {"provider.list", "", Extras::allowed},
    {"provider.get", "provider_id", Extras::allowed},
    {"provider.create", "name kind api_key base_url default_model usd_per_mtok", Extras::allowed},
    {"provider.update", "provider_id name api_key base_url default_model usd_per_mtok id kind",
     Extras::allowed, "provider.read"},
    {"provider.test", "provider_id", Extras::allowed},
    {"provider.delete", "provider_id", Extras::allowed},

    {"tool.list", ""},
    {"mcp.list", ""},
    {"policy.list", ""},
    {"analytics.get", "since"},
});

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

struct Screen {
  Signature signature;
  std::vector<std::string_view> takes;
};

const std::map<std::string_view, Screen>& screens() {
  static const auto by_method = [] {
    std::map<std::string_view, Screen> all;
    for (const Signature& signature : kSignatures) {
      Screen& screen = all[signature.method] = {signature, split(signature.takes.value_or(""), ' ')};
      std::erase(screen.takes, "");
    }
    return all;
  }();
  return by_method;
}

bool is_meaningful(std::string_view name) {
  return std::ranges::count(kMeaningfulWords, name) > 0 ||
         std::ranges::any_of(
             screens(), [name](const auto& each) { return std::ranges::count(each.second.takes, name) > 0; });
}

void refuse_dropped(const Screen& screen, JsonView params) {
  constexpr std::size_t kLongestMisspelling = 64;
  for (const auto& [name, value] : params.members()) {
    if (std::ranges::count(screen.takes, name) > 0 || value.is_null()) continue;
    if (name == "provider_id" && value.is_string() && value.view().empty())
      continue;  // every REST route adds it
    const auto word = name.substr(0, kLongestMisspelling);
    if (screen.signature.extras == Extras::refused || is_meaningful(word) ||
        probably_meant(word, screen.takes))
      refuse_unknown(screen.signature.method, word, screen.takes);
  }
}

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

void handle_screened(const MethodRow& method, const Call& call) {
  const auto screen = screens().find(method.name);
  const Signature signature = screen != screens().end() ? screen->second.signature : Signature{};
  const storage::Secrets& secrets = *call.services.secrets;
  Call screened = call;
  screened.reply = [&secrets, reply = call.reply,
                    gives_token = std::ranges::count(kMethodsThatGiveTokens, method.name) > 0,
                    may_read = signature.read_scope.empty() ||
                               call.caller.has(signature.read_scope)](Result<Json> answer) {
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
    screened.params = masked_params(secrets, call.params);
    if (signature.takes) refuse_dropped(screen->second, screened.params);
    method.handler(screened);
  });
  if (!outcome.ok()) screened.reply(outcome.error());
}

}  // namespace helix::actors
