#pragma once

/// A conversation with a model, in terms that no one provider owns.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "protocol/base/fields.hpp"

namespace helix {

/// A tool as a model is told of it.
struct ToolSpec {
  std::string name;  ///< as the model sees it: at most 64 of `[a-zA-Z0-9_-]`
  std::string description;
  Json parameters = Json::empty_object();  ///< a JSON Schema

  HELIX_FIELDS(name, description, parameters)
};

struct ToolCall {
  std::string id;  ///< the provider's; it may be empty or repeat an earlier one
  std::string name;
  Json arguments = Json::empty_object();
  /// Why the call must not run: its arguments were cut short, or were not a JSON object.
  std::optional<std::string> fault;

  HELIX_FIELDS(id, REQUIRED(name), arguments, fault)
};

enum class Role { user, assistant, tool };

/// Each call of an assistant message is answered, in order, by the `tool` messages straight after it.
struct ChatMessage {
  Role role = Role::user;
  std::string text;
  std::vector<ToolCall> tool_calls;  ///< assistant only
  Json native;                       ///< assistant only: `ModelReply::native`
  bool is_error = false;             ///< tool only
};

struct Usage {
  std::int64_t input_tokens = 0;  ///< without those read from or written to a cache
  std::int64_t cache_read_tokens = 0;
  std::int64_t cache_write_tokens = 0;
  std::int64_t output_tokens = 0;  ///< with reasoning

  std::int64_t prompt_tokens() const { return input_tokens + cache_read_tokens + cache_write_tokens; }

  HELIX_FIELDS(input_tokens, cache_read_tokens, cache_write_tokens, output_tokens)
};

/// A view of what to send. It need last only until `Model::call` returns.
struct ModelRequest {
  std::string_view system;
  std::span<const ToolSpec> tools;
  std::span<const ChatMessage> messages;
  std::int64_t max_output_tokens = 0;
  std::size_t replies_so_far = 0;      ///< picks a script's line
  std::string_view cache_key;          ///< the same for requests that share a prefix
  std::string_view holder;             ///< whose share of the connections it counts against
  std::optional<double> reserved_usd;  ///< a reply that runs past its cap is cut where it has cost this
};

struct ModelReply {
  std::string text;
  std::vector<ToolCall> tool_calls;
  /// What the provider needs back unaltered, such as thinking blocks and their signatures.
  Json native;
  bool cut_short = false;  ///< the output limit ended it
  Usage usage;
  double cost_usd = 0;
};

/// Dollars for a million tokens.
struct Price {
  double input = 0;
  double output = 0;
  std::optional<double> cache_read;
  std::optional<double> cache_write;

  HELIX_FIELDS(REQUIRED(input, output), cache_read, cache_write)
};

enum class ProviderKind { openai_compat, anthropic, openai, gemini, script };
constexpr auto enum_names(ProviderKind) {
  return names("openai_compat", "anthropic", "openai", "gemini", "script");
}

/// How to reach a model: a `[providers.*]` table, or a provider registered over HTTP.
struct ProviderSpec {
  ProviderKind kind = ProviderKind::openai_compat;
  std::string base_url;
  std::string api_key_env;
  std::string model;
  std::string file;  ///< a script's replies
  std::optional<Price> usd_per_mtok;
  std::optional<std::int64_t> context_tokens;
  std::optional<std::int64_t> max_output_tokens;
  std::optional<std::int64_t> idle_timeout_seconds;  ///< the longest a reply may be silent
  std::string effort;                                ///< of reasoning, in the provider's own words
  std::string api_key;  ///< resolved from `api_key_env` or the store; not a field, so never written out
  /// Not a field either. If set, only public addresses and the origins of these URLs may be called.
  std::optional<std::vector<std::string>> allowed_private;

  HELIX_FIELDS(REQUIRED(kind), base_url, api_key_env, model, file, usd_per_mtok, context_tokens,
               max_output_tokens, idle_timeout_seconds, effort)
};

}  // namespace helix
