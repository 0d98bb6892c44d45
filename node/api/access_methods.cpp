#include "config/settings.hpp"
#include "node/access/keys.hpp"
#include "node/access/sign_in.hpp"
#include "node/api/handlers.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors::api {
namespace {

constexpr std::string_view kDecideScope = "hold.decide";

struct ClientInfo {
  std::string name;
  std::string version;

  HELIX_FIELDS(REQUIRED(name, version))
};

Json view_of(const Key& key) {
  return json_object("id", key.id, "name", key.name, "scopes", key.scopes, "created_at", key.created_at);
}

/// A key sees and revokes itself and those below it.
bool governs(const storage::Reader& rows, const Principal& caller, const Key& key) {
  for (std::optional<Key> link = key; link; link = storage::get<Key>(rows, link->parent_id)) {
    if (link->id == caller.key_id || link->parent_id == caller.key_id) return true;
  }
  return false;
}

/// What a key gets when no scope is named: enough to follow runs and review their holds.
std::vector<std::string> default_scopes(const Principal& caller) {
  std::vector<std::string> scopes{"agent.read", "run.read", "stream.subscribe"};
  std::erase_if(scopes, [&](const auto& scope) { return !caller.has(scope); });
  if (caller.is_owner()) scopes.emplace_back(kDecideScope);
  return scopes;
}

/// Names that would let a key pass for a reviewer, or for the scheduler, in a run's record.
bool is_reserved_name(const config::Config& config, const std::string& name) {
  return name == "schedule" || config.reviewers.contains(name) ||
         std::ranges::count(config.policy, name, &PolicyRule::reviewer) > 0;
}

}  // namespace

void initialize(const Call& call) {
  call.param<ClientInfo>("client_info");
  const auto versions = call.param<std::vector<std::string>>("requested_versions");
  auto capabilities = call.param<std::map<std::string, bool>>("requested_capabilities");
  if (std::ranges::count(versions, kProtocolVersion) == 0) {
    fail(ErrorKind::version_mismatch, "this server speaks only {}", kProtocolVersion);
  }
  // The SDKs' own samples stream without asking for it.
  capabilities.try_emplace("streaming.sse", true);
  Session session{new_id("ses"), call.caller.name};
  for (auto& [name, on] : capabilities) {
    on = on && std::ranges::count(kCapabilities, name) > 0;
    if (on) session.capabilities.push_back(name);
  }
  call.transact(kAccessStream, [session, capabilities](Ledger& access) {
    access.save("session.opened", session);
    return json_object("server_info", json_object("name", "helix", "version", HELIX_VERSION),
                       "protocol_version", kProtocolVersion, "capabilities", capabilities, "session_id",
                       session.id);
  });
}

void create_key(const Call& call) {
  Key key{
      .name = call.text("name"), .scopes = call.list<std::string>("scopes"), .parent_id = call.caller.key_id};
  if (!is_plain_id(key.name))
    fail(ErrorKind::invalid_params, "a key's name is up to 64 letters, digits, '_', '-' or '.'");
  if (call.params["scopes"].is_null()) key.scopes = default_scopes(call.caller);
  check_scopes(key.scopes);
  for (const std::string& scope : key.scopes) call.caller.require(scope);
  // A hold names its reviewer by key name, so a key that could grant this could pass for any reviewer.
  if (!call.caller.is_owner() && Principal{.scopes = key.scopes}.has(kDecideScope)) {
    fail(ErrorKind::authz_denied, "only the owner can make a key that has {}", kDecideScope);
  }
  if (!call.caller.is_owner() && key.name != kOwner &&
      is_reserved_name(*call.services.settings->config(), key.name))
    fail(ErrorKind::authz_denied, "only the owner can make a key named \"{}\"", key.name);
  call.transact(kAccessStream, [key](Ledger& access) mutable {
    const auto named = storage::find<Key>(access.rows(), "name", key.name);
    if (key.name == kOwner || (named && key_works(access.rows(), *named, access.now()))) {
      fail(ErrorKind::lifecycle_conflict, "there is already a key named \"{}\"", key.name);
    }
    if (named) revoke(access, *named);
    const std::string token = mint(access, key);
    return merged(view_of(key), json_object("token", token));
  });
}

void list_keys(const Call& call) {
  std::vector<Json> keys;
  for (const Key& key : storage::select<Key>(call.rows, {"kind", "key"})) {
    if (key_works(call.rows, key, now()) && governs(call.rows, call.caller, key))
      keys.push_back(view_of(key));
  }
  call.reply(json_object("keys", keys));
}

void revoke_key(const Call& call) {
  call.transact(kAccessStream, [name = call.text("name"), caller = call.caller](Ledger& access) {
    if (name == kOwner)
      fail(ErrorKind::invalid_params,
           "to replace the owner's key, stop the server and delete owner.token in its data folder");
    const auto key = storage::find<Key>(access.rows(), "name", name);
    if (!key) storage::refuse_missing("key", name);
    if (!governs(access.rows(), caller, *key))
      fail(ErrorKind::authz_denied, "a key can revoke only itself and the keys that it made");
    revoke(access, *key);
    return json_object("ok", true, "name", name);
  });
}

void sign_in(const Call& call) {
  call.transact(kAccessStream, [code = call.text("code")](Ledger& access) {
    return json_object("token", redeem_sign_in_code(access, code));
  });
}

void sign_out(const Call& call) {
  call.transact(kAccessStream, [id = call.caller.sign_in_id](Ledger& access) {
    if (!id.empty()) revoke(access, storage::require<Key>(access.rows(), id));
    return json_object("ok", true, "revoked", !id.empty());
  });
}

}  // namespace helix::actors::api
