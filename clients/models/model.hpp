#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "protocol/base/async.hpp"
#include "protocol/model.hpp"

namespace helix::clients {

class HttpLoop;

/// Why a model gave no reply.
struct ModelFailure {
  enum class Kind {
    auth_failed,
    model_invalid,
    context_overflow,
    refused,
    rate_limited,
    upstream_error,
    unreachable,
    parse_error,
  };
  Kind kind = Kind::upstream_error;
  std::string message;
  bool retryable = false;
  std::optional<Millis> retry_after;  ///< how long the provider asked us to wait
  double cost_usd = 0;                ///< what the failed call is known or likely to be billed
  bool native_refused = false;        ///< it may work once every message's `native` is cleared
};

constexpr auto enum_names(ModelFailure::Kind) {
  return names("auth_failed", "model_invalid", "context_overflow", "refused", "rate_limited",
               "upstream_error", "unreachable", "parse_error");
}

using ModelOutcome = std::variant<ModelReply, ModelFailure>;

/// What is known of a model before it is called.
struct ModelTraits {
  std::string model;
  Price price;
  std::int64_t context_tokens = 0;
  std::int64_t max_output_tokens = 0;
};

/// One provider's model. It may be called from any thread, and for many requests at once.
class Model {
 public:
  virtual ~Model() = default;

  virtual const ModelTraits& traits() const = 0;

  /// What the reply after so many will cost, where that is settled beforehand, as a script's is.
  virtual double fixed_cost_usd(std::size_t /*replies_so_far*/) const { return 0; }

  /// Makes one attempt; retrying is the caller's job, so that each attempt is on the record. `on_text`
  /// gets each new piece of the reply's text, and `done` the outcome. Both follow `Done`'s thread rules.
  virtual Cancel call(const ModelRequest& request, std::function<void(std::string_view)> on_text,
                      std::function<void(ModelOutcome)> done) = 0;
};

/// Throws `invalid_params` if the description is incomplete or a script cannot be read.
std::shared_ptr<Model> make_model(const ProviderSpec& spec, HttpLoop& loop);

}  // namespace helix::clients
