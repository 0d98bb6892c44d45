#include "clients/models/model.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "clients/http/loop.hpp"
#include "clients/models/catalog.hpp"
#include "clients/models/model_call.hpp"

namespace helix::clients {
namespace {

/// Models that reason, and local ones reading a long prompt, are silent for minutes.
constexpr std::int64_t kDefaultIdleSeconds = 600;
/// A trickle of text could hold a stream open for days.
constexpr std::chrono::seconds kLongestCall = std::chrono::hours(2);

/// A provider that refuses a key may quote it, and not every key is masked in all text.
std::function<void(ModelOutcome)> without_key(std::string key, std::function<void(ModelOutcome)> done) {
  constexpr std::size_t kShortestKey = 8;
  return [key = std::move(key), done = std::move(done)](ModelOutcome outcome) {
    if (auto* failure = std::get_if<ModelFailure>(&outcome); failure != nullptr && key.size() >= kShortestKey)
      boost::replace_all(failure->message, key, "[MASKED]");
    done(std::move(outcome));
  };
}

class HttpModel final : public Model {
 public:
  HttpModel(ProviderSpec spec, Dialect dialect, HttpLoop& loop)
      : spec_(std::move(spec)), traits_(traits_of(spec_)), dialect_(dialect), loop_(loop) {}

  const ModelTraits& traits() const override { return traits_; }

  Cancel call(const ModelRequest& request, std::function<void(std::string_view)> on_text,
              std::function<void(ModelOutcome)> done) override {
    done = without_key(spec_.api_key, std::move(done));
    ModelRequest capped = request;
    if (capped.max_output_tokens <= 0) capped.max_output_tokens = traits_.max_output_tokens;
    HttpRequest http = dialect_.request(spec_, capped);
    http.idle_timeout = std::min(
        std::chrono::seconds(spec_.idle_timeout_seconds.value_or(kDefaultIdleSeconds)), kLongestCall);
    http.timeout = kLongestCall;
    http.public_only = spec_.allowed_private.has_value();
    if (http.public_only) http.exempt_urls = *spec_.allowed_private;
    http.holder = request.holder;
    const CallTerms terms{spec_.kind,           traits_.price,    http.body.size(), capped.max_output_tokens,
                          request.reserved_usd, http.idle_timeout};
    const auto call =
        std::make_shared<ModelCall>(dialect_.reader(), terms, std::move(on_text), std::move(done));
    http.sink = [call](std::string_view bytes) {
      if (!call->receive(bytes, std::chrono::steady_clock::now()))
        fail(ErrorKind::internal, "the call is over");
    };
    return loop_.send(std::move(http), [call](HttpResponse response) { call->end(std::move(response)); });
  }

 private:
  ProviderSpec spec_;
  ModelTraits traits_;
  Dialect dialect_;
  HttpLoop& loop_;
};

}  // namespace

std::shared_ptr<Model> make_model(const ProviderSpec& spec, HttpLoop& loop) {
  const ProviderSpec complete = with_defaults(spec);
  switch (spec.kind) {
    case ProviderKind::script:
      return make_script_model(complete.file, traits_of(complete), loop);
    case ProviderKind::anthropic:
      return std::make_shared<HttpModel>(complete, kAnthropicMessages, loop);
    case ProviderKind::openai:
      return std::make_shared<HttpModel>(complete, kOpenAiResponses, loop);
    default:
      return std::make_shared<HttpModel>(complete, kChatCompletions, loop);
  }
}

}  // namespace helix::clients
