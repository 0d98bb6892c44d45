#pragma once

/// What each method does. actors/api/methods.cpp says who may call it.

#include "node/api/call.hpp"

namespace helix::actors::api {

// Sessions, keys and the node
void initialize(const Call& call);
void create_key(const Call& call);
void list_keys(const Call& call);
void revoke_key(const Call& call);
void sign_in(const Call& call);
void sign_out(const Call& call);
void node_status(const Call& call);
void node_metrics(const Call& call);
void stop_node(const Call& call);
void cluster_status(const Call& call);
void cluster_forget(const Call& call);

// Agents
void create_agent(const Call& call);
void get_agent(const Call& call);
void list_agents(const Call& call);
void update_agent(const Call& call);
void approve_prompt_change(const Call& call);
void cancel_agent(const Call& call);
void archive_agent(const Call& call);

// Runs, holds and artifacts
void create_run(const Call& call);
void get_run(const Call& call);
void list_runs(const Call& call);
void cancel(const Call& call);
void resume(const Call& call);
void pause(const Call& call);
void say(const Call& call);
void resolve_id(const Call& call);
void list_holds(const Call& call);
void get_hold(const Call& call);
void decide_hold(const Call& call);
void get_artifact(const Call& call);
void list_artifacts(const Call& call);
void remove_artifact(const Call& call);

// Memory and messages
void memory_write(const Call& call);
void memory_read(const Call& call);
void memory_search(const Call& call);
void memory_delete(const Call& call);
void message_send(const Call& call);
void message_inbox(const Call& call);
void message_list(const Call& call);

// Subjects
void read_subject(const Call& call);
void export_subject(const Call& call);
void erase_subject(const Call& call);
void register_subject(const Call& call);
void list_subjects(const Call& call);

// Providers
void list_providers(const Call& call);
void get_provider(const Call& call);
void create_provider(const Call& call);
void update_provider(const Call& call);
void test_provider(const Call& call);
void delete_provider(const Call& call);

// Overviews
/// Whether each word of a list's `query` is in the text, whatever the case of its ASCII letters.
bool has_words(std::string_view text, std::string_view query);
void describe_caller(const Call& call);
void list_tools(const Call& call);
void list_mcp_servers(const Call& call);
void list_policy(const Call& call);
void memory_list(const Call& call);
void get_analytics(const Call& call);

// OAuth
void oauth_register(const Call& call);
void oauth_describe(const Call& call);
void oauth_authorize(const Call& call);
void oauth_token(const Call& call);
void oauth_revoke(const Call& call);

}  // namespace helix::actors::api
