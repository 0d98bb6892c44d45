#include "node/api/methods.hpp"

#include "node/api/handlers.hpp"
#include "node/api/mission_methods.hpp"
#include "node/record/methods.hpp"

namespace helix::actors {
namespace {

/// Name, scope and capability, then the handler.
constexpr auto kMethods = std::to_array<MethodRow>({
    {{"initialize"}, api::initialize},
    {{"key.create"}, api::create_key},
    {{"key.list"}, api::list_keys},
    {{"key.revoke"}, api::revoke_key},
    {{.name = "node.status", .of_node = true}, api::node_status},
    {{.name = "node.stop", .of_node = true}, api::stop_node},
    {{.name = "node.backup", .of_node = true}, api::back_up},
    {{"node.resume"}, api::resume_node},
    {{"node.gc"}, api::remove_old},
    {{.name = "node.metrics", .scope = "run.read", .over_rpc = false},
     api::node_metrics,
     false,
     /*may_block=*/true},
    {{"cluster.status", "run.read"}, api::cluster_status},
    {{"cluster.forget"}, api::cluster_forget},

    {{"agent.create", "agent.write"}, api::create_agent},
    {{"agent.get", "agent.read"}, api::get_agent},
    {{"agent.list", "agent.read"}, api::list_agents},
    {{"agent.update", "agent.write"}, api::update_agent},
    {{"agent.approve_prompt_change", "agent.write", "self.modify_prompt"}, api::approve_prompt_change},
    {{"agent.cancel", "agent.write"}, api::cancel_agent},
    {{"agent.archive", "agent.write"}, api::archive_agent},

    {{"run.create", "run.create"}, api::create_run},
    {{"run.get", "run.read"}, api::get_run},
    {{"run.list", "run.read"}, api::list_runs},
    {{"run.cancel", "run.cancel"}, api::cancel},
    {{"run.continue", "run.create"}, api::resume},
    {{"run.pause", "run.create"}, api::pause},
    {{"run.say", "run.create"}, api::say},
    {{"mission.diff", "run.read"}, mission_diff},
    {{"mission.apply", "run.create"}, mission_apply},
    {{"run.fork", "run.create"}, api::fork_run, false, /*may_block=*/true},
    {{"id.resolve", "run.read"}, api::resolve_id},
    {{"hold.list", "run.read"}, api::list_holds},
    {{"hold.get", "run.read"}, api::get_hold},
    {{"hold.decide", "hold.decide"}, api::decide_hold, /*only_forwards=*/true},
    {{"artifact.get", "run.read"}, api::get_artifact},
    {{"artifact.list", "run.read"}, api::list_artifacts},
    {{"artifact.delete", "run.create"}, api::remove_artifact},

    {{"memory.write", "memory.write", "self.learning_memory"}, api::memory_write},
    {{"memory.read", "memory.read", "self.learning_memory"}, api::memory_read},
    {{"memory.search", "memory.read", "self.learning_memory"}, api::memory_search, false, /*may_block=*/true},
    {{"memory.delete", "memory.write", "self.learning_memory"}, api::memory_delete},
    {{"message.send", "run.create", "messaging.peer"}, api::message_send},
    {{"message.inbox", "run.read", "messaging.peer"}, api::message_inbox},
    {{"message.list", "run.read", "messaging.peer"}, api::message_list},

    {{"subject.read", "subject.read", "compliance.gdpr"}, api::read_subject},
    {{"subject.export", "subject.export", "compliance.gdpr"}, api::export_subject},
    {{"subject.erase", "subject.erase", "compliance.gdpr"}, api::erase_subject},
    {{"subject.register", "agent.write"}, api::register_subject},
    {{"subject.list", "subject.read"}, api::list_subjects},

    {{"provider.list", "provider.read"}, api::list_providers},
    {{"provider.get", "provider.read"}, api::get_provider},
    {{"provider.create", "provider.write"}, api::create_provider},
    {{"provider.update", "provider.write"}, api::update_provider},
    {{"provider.test", "provider.write"}, api::test_provider},
    {{"provider.delete", "provider.write"}, api::delete_provider},

    {{.name = "console.sign_in", .over_rpc = false}, api::sign_in},
    {{"console.sign_out"}, api::sign_out},
    {{"key.whoami"}, api::describe_caller},
    {{"tool.list", "agent.read"}, api::list_tools},
    {{"mcp.list", "provider.read"}, api::list_mcp_servers},
    {{"policy.list"}, api::list_policy},
    {{"memory.list", "memory.read", "self.learning_memory"}, api::memory_list},
    {{"analytics.get", "run.read"}, api::get_analytics},

    {{.name = "oauth.register", .over_rpc = false}, api::oauth_register},
    {{.name = "oauth.describe", .over_rpc = false}, api::oauth_describe},
    {{.name = "oauth.authorize", .over_rpc = false}, api::oauth_authorize},
    {{.name = "oauth.token", .over_rpc = false}, api::oauth_token},
    {{.name = "oauth.revoke", .over_rpc = false}, api::oauth_revoke},
});

}  // namespace

const MethodRow* find_method(std::string_view name) {
  const auto* row = std::ranges::find(kMethods, name, &MethodRow::name);
  return row == kMethods.end() ? nullptr : row;
}

}  // namespace helix::actors
