#include <map>

#include "clients/mcp/transport.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

class StdioTransport final : public RpcTransport, public std::enable_shared_from_this<StdioTransport> {
 public:
  explicit StdioTransport(HttpLoop& loop) : loop_(loop) {}

  void start(const McpEndpoint& endpoint) {
    const auto on_loop = [&loop = loop_, weak = weak_from_this()](std::function<void(StdioTransport&)> work) {
      loop.post([weak, work = std::move(work)] {
        if (const auto self = weak.lock()) work(*self);
      });
    };
    channel_ = endpoint.start_server(
        {[on_loop](std::string line) {
           // Servers print banners and logs where they should not.
           const auto message = try_result([&] { return JsonDoc::parse(valid_utf8(line)); });
           if (message.ok()) on_loop([message](StdioTransport& self) { self.receive(message.value()); });
         },
         [on_loop](std::string why, std::size_t lines_written) {
           on_loop([why = std::move(why), lines_written](StdioTransport& self) {
             self.close(why, lines_written);
           });
         }});
  }

  Cancel request(RpcRequest request, std::function<void(RpcOutcome)> done) override {
    if (!channel_) {
      return loop_.after(Millis(0), [why = ending_, done = std::move(done)] {
        done({RpcOutcome::Status::stale, why});
      });
    }
    waiting_[request.id] = {lines_, std::move(done)};
    write(request.message);
    return [weak = weak_from_this(), id = request.id] {
      if (const auto self = weak.lock()) self->waiting_.erase(id);
    };
  }

  void notify(const Json& message, const Headers& /*headers*/, std::function<void()> then) override {
    write(message);
    loop_.post(std::move(then));
  }

  bool has_stream_per_request() const override { return false; }

 private:
  struct Waiting {
    std::size_t line = 0;
    std::function<void(RpcOutcome)> done;
  };

  void write(const Json& message) {
    ++lines_;
    if (channel_) channel_->write(message.text());
  }

  void receive(const JsonDoc& message) {
    if (const Json answer = answer_to_server(message); !answer.is_null()) write(answer);
    if (!is_answer(message)) return;
    if (const auto entry = waiting_.extract(message["id"].integer(-1)))
      entry.mapped().done({.answer = message});
  }

  void close(const std::string& why, std::size_t lines_written) {
    channel_.reset();
    ending_ = why;
    for (const auto& [id, waiting] : std::exchange(waiting_, {})) {
      waiting.done(
          {waiting.line < lines_written ? RpcOutcome::Status::unknown : RpcOutcome::Status::stale, why});
    }
  }

  HttpLoop& loop_;
  std::unique_ptr<LineChannel> channel_;  ///< empty once the server has gone
  std::string ending_;
  std::size_t lines_ = 0;
  std::map<std::int64_t, Waiting> waiting_;
};

}  // namespace

std::shared_ptr<RpcTransport> make_stdio_transport(HttpLoop& loop, const McpEndpoint& endpoint) {
  auto transport = std::make_shared<StdioTransport>(loop);
  transport->start(endpoint);
  return transport;
}

}  // namespace helix::clients
