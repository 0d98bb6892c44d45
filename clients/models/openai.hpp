#pragma once

/// What Chat Completions and Responses share.

#include "clients/http/http.hpp"
#include "protocol/model.hpp"

namespace helix::clients {

inline HttpRequest openai_post(const ProviderSpec& spec, std::string_view path, const Json& body) {
  return json_post(spec.base_url + std::string(path), body.text(), bearer(spec.api_key));
}

/// Both count cached tokens as part of the prompt, and split them out in `details`.
inline Usage openai_usage(std::int64_t prompt, JsonView details, std::int64_t output) {
  const std::int64_t read = details["cached_tokens"].integer();
  const std::int64_t written = details["cache_write_tokens"].integer();
  return {prompt - read - written, read, written, output};
}

}  // namespace helix::clients
