#include <algorithm>
#include <ranges>

#include "actors/bid/bid.hpp"
#include "actors/system/shell.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr int kMaxBidTries = 3;
constexpr Millis kBidRetryDelay{500};
constexpr std::size_t kMaxBidSummaryBytes = 600;
constexpr std::size_t kMaxBidFiles = 20;

BidPlaced read_answer(const MakeBid& asked, const Json& arguments) {
  const auto bid = from_json<sim::Bid>(arguments);
  BidPlaced placed{.phase = asked.phase,
                   .strategy = asked.strategy,
                   .summary = one_line(bid.summary, kMaxBidSummaryBytes),
                   .confidence = std::clamp(bid.confidence, 0.0, 1.0)};
  for (const std::string& file : bid.files | std::views::take(kMaxBidFiles))
    placed.files.push_back(one_line(file));
  return placed;
}

PlanDrafted read_answer(const DraftPlan& /*asked*/, const Json& arguments) {
  return {from_json<Plan>(arguments).phases};
}

template <class Request>
class BidActor final : public Shell {
 public:
  using Reply = typename Request::Reply;

  BidActor(caf::actor_config& config, std::shared_ptr<clients::Model> model)
      : Shell(config, "a bid"), model_(std::move(model)) {}

  caf::behavior make_behavior() override { return handling<Request, DropQuestion>(this); }

  void handle(Request& request, Done<Reply> reply) {
    request_ = std::move(request);
    reply_ = std::move(reply);
    after(request_.question.time_limit, [this] { handle(DropQuestion{}); });
    call();
  }

  void handle(DropQuestion /*drop*/) {
    if (cancel_) cancel_();
    finish({unanswered(request_, "the model gave no answer in time")});
  }

 private:
  void call() {
    const ModelQuestion& question = request_.question;
    const std::array messages{ChatMessage{.text = question.prompt}};
    const std::string cache_key = to_hex(sha256(question.shared));
    const ModelRequest request{
        question.shared,         {&question.tool, 1}, messages, question.max_output_tokens,
        question.replies_so_far, cache_key,           {},       question.reserved_usd};
    ++tries_;
    const auto heard = resume<clients::ModelOutcome>([this](const Result<clients::ModelOutcome>& outcome) {
      guarded([&] { std::visit([this](const auto& given) { take(given); }, outcome.value()); });
    });
    guarded([&] {
      cancel_ = model_->call(
          request, [](std::string_view /*text*/) {}, heard);
    });
  }

  void take(const ModelReply& reply) {
    cost_usd_ += reply.cost_usd;
    const std::string& tool = request_.question.tool.name;
    const auto call = std::ranges::find_if(
        reply.tool_calls, [&](const ToolCall& each) { return each.name.ends_with(tool) && !each.fault; });
    if (call == reply.tool_calls.end()) fail(ErrorKind::invalid_params, "the model did not call {}", tool);
    finish({read_answer(request_, call->arguments), cost_usd_});
  }

  void take(const clients::ModelFailure& failure) {
    using Kind = clients::ModelFailure::Kind;
    cost_usd_ += failure.cost_usd;
    // Only one call's money is set aside, so a failure that was billed is the last.
    if (failure.retryable && tries_ < kMaxBidTries && cost_usd_ == 0)
      return after(failure.retry_after.value_or(kBidRetryDelay * tries_), [this] { call(); });
    finish({unanswered(request_, failure.message), cost_usd_,
            failure.kind == Kind::auth_failed || failure.kind == Kind::model_invalid});
  }

  void guarded(const std::function<void()>& work) {
    if (const auto done = try_result(work); !done.ok())
      finish({unanswered(request_, done.error().what()), cost_usd_});
  }

  void finish(Reply answer) {
    reply_(std::move(answer));
    quit();
  }

  const std::shared_ptr<clients::Model> model_;
  Request request_;
  Done<Reply> reply_;
  Cancel cancel_;
  int tries_ = 0;
  double cost_usd_ = 0;
};

}  // namespace

template <class Request>
Cancel ask_model(ActorSystem& system, std::shared_ptr<clients::Model> model, Request request,
                 Done<typename Request::Reply> done) {
  const caf::actor bid = system.caf().spawn<BidActor<Request>>(std::move(model));
  ask(bid, std::move(request), std::move(done));
  return [bid] { ask(bid, DropQuestion{}); };
}

template Cancel ask_model(ActorSystem&, std::shared_ptr<clients::Model>, MakeBid, Done<MakeBid::Reply>);
template Cancel ask_model(ActorSystem&, std::shared_ptr<clients::Model>, DraftPlan, Done<DraftPlan::Reply>);

}  // namespace helix::actors
