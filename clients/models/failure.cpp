#include "clients/models/dialect.hpp"

#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

using Kind = ModelFailure::Kind;

constexpr std::size_t kMaxComplaintBytes = 500;

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases,
                             [&](auto phrase) { return text.find(phrase) != std::string_view::npos; });
}

/// The status that an error inside a stream would have had outside it.
int implied_status(JsonView error, std::string_view words) {
  if (const auto code = error["code"].integer(); code >= 400 && code < 600) return static_cast<int>(code);
  if (mentions(words, {"rate_limit"})) return 429;
  if (mentions(words, {"authentication_error", "permission_error"})) return 401;
  return mentions(words, {"invalid_request_error", "invalid_prompt", "not_found_error"}) ? 400 : 500;
}

Kind kind_of(int status, std::string_view words) {
  if (status == 401 || status == 402 || status == 403 ||
      mentions(words, {"insufficient_quota", "billing_error", "credit balance", "api_key_invalid",
                       "valid api key"})) {
    return Kind::auth_failed;
  }
  if (status == 429) return Kind::rate_limited;
  if (status == 413 ||
      mentions(words, {"prompt is too long", "context_length", "context length", "context_size",
                       "context size", "context window", "context limit", "input token count"})) {
    return Kind::context_overflow;
  }
  // llama.cpp reports a chat template that cannot take the request as a fault of its own.
  if (status >= 500)
    return mentions(words, {"jinja", "template"}) ? Kind::model_invalid : Kind::upstream_error;
  return status == 408 || status == 409 ? Kind::upstream_error : Kind::model_invalid;
}

/// From words such as "Please try again in 1.2s."
std::optional<Millis> wait_in_words(std::string_view words) {
  for (const std::string_view phrase : {"try again in ", "retry in "}) {
    const auto at = words.find(phrase);
    if (at == std::string_view::npos) continue;
    std::string_view wait = words.substr(at + phrase.size());
    wait = wait.substr(0, wait.find_first_not_of("0123456789.hms"));
    return parse_duration(wait.substr(0, wait.find_last_not_of('.') + 1));
  }
  return std::nullopt;
}

/// The wait until every quota that is used up has been reset.
std::optional<Millis> quota_wait(const HttpResponse& response, Time time) {
  constexpr std::string_view kRemaining = "remaining";
  std::optional<Millis> longest;
  for (const auto& [name, value] : response.headers) {
    const auto at = name.find(kRemaining);
    if (value != "0" || at == std::string::npos || !mentions(name, {"ratelimit"})) continue;
    const std::string_view reset = response.header(std::string(name).replace(at, kRemaining.size(), "reset"));
    const auto moment = parse_time(reset);
    longest = std::max(longest, moment ? std::max(*moment - time, Millis(0)) : parse_duration(reset));
  }
  return longest;
}

/// `status` is 0 for an error inside a stream.
ModelFailure classify(int status, JsonView error, std::string_view raw) {
  const std::string words = to_lower(raw);
  const std::string said = one_line(error["message"].view(error.view(raw)), kMaxComplaintBytes);
  ModelFailure failure{kind_of(status == 0 ? implied_status(error, words) : status, words),
                       status == 0 ? "the provider reported: " + said
                                   : fmt::format("the provider answered HTTP {}: {}", status, said)};
  failure.retryable = failure.kind == Kind::rate_limited || failure.kind == Kind::upstream_error;
  failure.retry_after = wait_in_words(words);
  failure.native_refused = failure.kind == Kind::model_invalid &&
                           mentions(words, {"signature", "different conversation", "thinking` block",
                                            "encrypted", "'reasoning'", "reasoning_content"});
  return failure;
}

}  // namespace

ModelFailure failure_of(JsonView error) { return classify(0, error, error.json().text()); }

ModelFailure failure_of(const HttpResponse& response, Time time) {
  if (response.fault && response.status < 300) {
    const auto& fault = *response.fault;
    return {fault.sent ? Kind::upstream_error : Kind::unreachable, fault.message,
            fault.kind != TransferFault::Kind::refused};
  }
  const JsonDoc body = response.json();
  const JsonView root = body.is_array() ? body[0] : JsonView(body);  // Gemini wraps its errors in an array
  ModelFailure failure =
      classify(response.status, root["error"].exists() ? root["error"] : root, response.body);
  if (const auto advice = response.header("x-should-retry"); !advice.empty())
    failure.retryable = advice == "true";
  if (const auto wait = response.retry_after(time)) {
    failure.retry_after = wait;
  } else if (failure.kind == Kind::rate_limited) {
    failure.retry_after = std::max(failure.retry_after, quota_wait(response, time));
  }
  return failure;
}

}  // namespace helix::clients
