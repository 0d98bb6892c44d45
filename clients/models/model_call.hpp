#pragma once

#include "clients/models/dialect.hpp"
#include "clients/models/model.hpp"

namespace helix::clients {

/// What one attempt is charged at, and how far it may go.
struct CallTerms {
  ProviderKind kind = ProviderKind::openai_compat;
  Price price;
  std::size_t request_bytes = 0;
  std::int64_t max_output_tokens = 0;
  std::optional<double> reserved_usd;
  Millis idle_timeout{};  ///< the longest that the reply may go without growing
};

/// One attempt at a reply, in any dialect: the answer's bytes go in, text and one outcome come out. It trusts
/// the provider neither to stop nor to count. It does no I/O, and belongs to one thread at a time.
class ModelCall {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  ModelCall(std::unique_ptr<ReplyReader> reader, CallTerms terms,
            std::function<void(std::string_view)> on_text, std::function<void(ModelOutcome)> done);

  /// Takes a piece of a successful answer: an event stream under any content type, or one JSON object.
  /// Returns whether the answer is still worth reading.
  bool receive(std::string_view bytes, Instant time);
  /// Takes an event's data, and returns the same.
  bool take(std::string_view data);
  /// Takes the end of the answer, and gives the outcome unless an event already has.
  void end(HttpResponse response);

 private:
  void read(std::string_view data);
  bool has_overrun() const;
  void conclude();
  void give_up(ModelFailure failure);
  void give_up_reading(const Error& error);
  Usage prompt_usage() const;
  Usage usage() const;
  double cost_usd() const;

  std::unique_ptr<ReplyReader> reader_;
  CallTerms terms_;
  std::function<void(std::string_view)> on_text_;
  std::function<void(ModelOutcome)> done_;  ///< empty once called
  PartialReply draft_;
  SseParser events_;
  std::string body_;  ///< all of an answer that is one object; else its start, to quote
  std::size_t stream_bytes_ = 0;
  std::optional<Instant> grew_at_;
  bool was_cut_ = false;  ///< by us
};

}  // namespace helix::clients
