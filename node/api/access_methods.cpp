#include "config/settings.hpp"
#include "node/access/keys.hpp"
#include "node/api/methods.hpp"
#include "protocol/base/ids.hpp"

namespace helix::node {
namespace {

constexpr std::string_view kDecideScope = "hold.decide";

struct ClientInfo {
  std::string name;
  std::string version;

  HELIX_FIELDS(REQUIRED(name, version))
};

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

void initialize(const Call& call, const AccessOwner& access) {
  call.param<ClientInfo>("client_info");
  const auto versions = call.param<std::vector<std::string>>("requested_versions");
  auto capabilities = call.param<std::map<std::string, bool>>("requested_capabilities");
  if (std::ranges::count(versions, kProtocolVersion) == 0) {
    fail(ErrorKind::version_mismatch, "this server speaks only {}", kProtocolVersion);
  }
  // The SDKs' own samples stream without asking for it.
  capabilities.try_emplace("streaming.sse", true);
  for (auto& [name, on] : capabilities) on = on && std::ranges::count(kCapabilities, name) > 0;
  access.send(ToAccess{OpenSession{call.caller.name, std::move(capabilities)}}, call.reply);
}

void create_key(const Call& call, const config::Settings& settings, const AccessOwner& access) {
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
  if (!call.caller.is_owner() && key.name != kOwner && is_reserved_name(*settings.config(), key.name))
    fail(ErrorKind::authz_denied, "only the owner can make a key named \"{}\"", key.name);
  access.send(ToAccess{CreateKey{std::move(key)}}, call.reply);
}

void list_keys(const Call& call) {
  std::vector<Json> keys;
  for (const Key& key : storage::select<Key>(call.rows, {"kind", "key"})) {
    if (key_works(call.rows, key, call.now) && governs(call.rows, call.caller, key))
      keys.push_back(view_of(key));
  }
  call.reply(json_object("keys", keys));
}

void revoke_key(const Call& call, const AccessOwner& access) {
  access.send(ToAccess{RevokeKey{call.text("name"), call.caller}}, call.reply);
}

void sign_in(const Call& call, const AccessOwner& access) {
  access.send(ToAccess{SignIn{call.text("code")}}, call.reply);
}

void sign_out(const Call& call, const AccessOwner& access) {
  access.send(ToAccess{SignOut{call.caller.sign_in_id}}, call.reply);
}

}  // namespace

MethodRows access_methods(const config::Settings& settings, const AccessOwner& access) {
  return {
      {{"initialize"}, given(initialize, access)},
      {{"key.create"}, given(create_key, settings, access), "name scopes"},
      {{"key.list"}, list_keys, ""},
      {{"key.revoke"}, given(revoke_key, access), "name"},
      {{.name = "console.sign_in", .over_rpc = false}, given(sign_in, access)},
      {{"console.sign_out"}, given(sign_out, access), ""},
  };
}

}  // namespace helix::node
