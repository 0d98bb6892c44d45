#pragma once

/// What Chat Completions and Responses share.

#include "clients/models/dialect.hpp"

namespace helix::clients {

inline HttpRequest openai_post(const ProviderSpec& spec, std::string_view path, const Json& body) {
  return json_post(spec.base_url + std::string(path), body.text(), bearer(spec.api_key));
}

/// Both count cached tokens as part of the prompt, and split them out in `details`.
inline Usage openai_usage(std::int64_t prompt, JsonView details, std::int64_t output) {
  const std::int64_t read = token_count(details["cached_tokens"]);
  const std::int64_t written = token_count(details["cache_write_tokens"]);
  return {std::max<std::int64_t>(prompt - read - written, 0), read, written, output};
}

}  // namespace helix::clients
