#pragma once

/// The part of a model client that differs by provider: how a request is spelt and a stream is read.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clients/http/http.hpp"
#include "protocol/model.hpp"

namespace helix::clients {

inline constexpr std::string_view kNotAnObject = "the arguments are not a JSON object";

struct DraftCall {
  std::string id;
  std::string name;
  std::string arguments;  ///< as the model wrote them
};

/// A reply as far as it has arrived.
struct Draft {
  std::string text;  ///< only ever appended to
  std::vector<DraftCall> calls;
  std::optional<Usage> usage;
  std::optional<double> cost_usd;  ///< when the provider states it
  std::optional<std::string> refusal;
  Json error;  ///< an error object that the stream brought
  bool cut_short = false;
  bool complete = false;  ///< the reply may be used if the stream now ends
  bool closed = false;    ///< nothing more will come
};

/// Folds one stream's events into a draft.
class ReplyReader {
 public:
  virtual ~ReplyReader() = default;

  virtual void take(JsonView event, Draft& draft) = 0;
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

}  // namespace helix::clients
