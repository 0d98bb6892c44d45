#pragma once

#include "clients/models/dialect.hpp"
#include "clients/models/model.hpp"

namespace helix::clients {

/// One attempt at a reply, in any dialect: the answer's events go in, text and one outcome come out.
/// It does no I/O, and belongs to one thread at a time.
class ModelCall {
 public:
  ModelCall(std::unique_ptr<ReplyReader> reader, ProviderKind kind, Price price, std::size_t request_bytes,
            std::function<void(std::string_view)> on_text, std::function<void(ModelOutcome)> done);

  /// Takes an event's data. Returns whether the stream is still worth reading.
  bool take(std::string_view data);
  /// Takes the end of the answer, and gives the outcome unless an event already has.
  void end(const HttpResponse& response);

 private:
  void read(std::string_view data);
  void conclude();
  void give_up(ModelFailure failure);
  Usage usage() const;

  std::unique_ptr<ReplyReader> reader_;
  ProviderKind kind_;
  Price price_;
  std::size_t request_bytes_;
  std::function<void(std::string_view)> on_text_;
  std::function<void(ModelOutcome)> done_;  ///< empty once called
  Draft draft_;
  std::size_t stream_bytes_ = 0;
};

}  // namespace helix::clients
