#pragma once

/// The part of a model client that differs by provider: how a request is spelt and a stream is read.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clients/http/http.hpp"
#include "clients/models/model.hpp"
#include "protocol/model.hpp"

namespace helix::clients {

inline constexpr std::string_view kNotAnObject = "the arguments are not a JSON object";

struct DraftCall {
  std::string id;
  std::string name;
  std::string arguments;  ///< as the model wrote them
};

/// About how many quarters of a token a piece of a reply is: one for a character, and three for one of the
/// East Asian scripts.
inline std::int64_t weight_of(std::string_view text) {
  std::int64_t weight = 0;
  for (const unsigned char byte : text) weight += byte >= 0xE3 ? 3 : (byte & 0xC0) == 0x80 ? 0 : 1;
  return weight;
}

/// A provider's count, within a range where sums of them cannot overflow.
inline std::int64_t token_count(JsonView given, std::int64_t fallback = 0) {
  constexpr double kMostTokens = 1e15;
  return given.is_number() ? static_cast<std::int64_t>(std::clamp(given.number(), 0.0, kMostTokens))
                           : fallback;
}

/// What beginning a call or a block adds, so that an endless run of empty ones is not free.
inline constexpr std::int64_t kBlockWeight = 4;

/// A reply as far as it has arrived.
struct PartialReply {
  std::string text;  ///< only ever appended to
  std::vector<DraftCall> calls;
  std::optional<Usage> usage;
  std::optional<double> cost_usd;  ///< when the provider states it
  std::optional<std::string> refusal;
  Json error;  ///< an error object that the stream brought
  bool cut_short = false;
  bool complete = false;  ///< the reply may be used if the stream now ends
  bool closed = false;    ///< nothing more will come
  /// How much the model has written, reasoning and arguments included, in quarters of a token.
  std::int64_t written = 0;
};

/// Folds one stream's events into a draft.
class ReplyReader {
 public:
  virtual ~ReplyReader() = default;

  virtual void take(JsonView event, PartialReply& draft) = 0;
  /// What the provider needs back with this reply, or null. It returns as `Turn::native`.
  virtual Json native() const = 0;
};

struct Dialect {
  HttpRequest (*request)(const ProviderSpec& spec, const ModelRequest& request);
  std::unique_ptr<ReplyReader> (*reader)();
};

extern const Dialect kAnthropicMessages;
extern const Dialect kChatCompletions;
extern const Dialect kOpenAiResponses;

// Tells what a provider's complaint means, and whether and when to try again.

/// For a call that did not end in a successful answer.
ModelFailure failure_of(const HttpResponse& response, Time time);

/// For an error object inside a successful answer.
ModelFailure failure_of(JsonView error);

}  // namespace helix::clients
