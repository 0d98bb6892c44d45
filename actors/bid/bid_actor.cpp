#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/agent/models.hpp"
#include "actors/mission/shells.hpp"
#include "protocol/base/crypto.hpp"

namespace helix::actors {
namespace {

constexpr int kMaxBidTries = 3;
constexpr Millis kBidRetryDelay{500};

class BidShell final : public BidActor::base {
 public:
  BidShell(caf::actor_config& config, Services* services, Question question, Done<Answer> done)
      : BidActor::base(config),
        services_(*services),
        question_(std::move(question)),
        done_(std::move(done)) {}

  behavior_type make_behavior() override {
    delayed_send(handle(), question_.time_limit, halt_atom::value);
    send(handle(), BidStep{[this] { call(); }});
    return {
        [this](const BidStep& step) {
          if (const auto outcome = try_result(step.work); !outcome.ok())
            finish({.problem = outcome.error().what()});
        },
        [this](halt_atom) {
          if (cancel_) cancel_();
          done_(Answer{.problem = "the model gave no answer in time"});
          quit();
        },
    };
  }

 private:
  BidActor handle() { return caf::actor_cast<BidActor>(this); }

  void call() {
    const std::array messages{ChatMessage{.text = question_.prompt}};
    const std::string cache_key = to_hex(sha256(question_.shared));
    const ModelRequest request{question_.shared,
                               {&question_.tool, 1},
                               messages,
                               question_.max_output_tokens,
                               question_.replies_so_far,
                               cache_key,
                               {},
                               question_.reserved_usd};
    ++tries_;
    cancel_ = services_.models->get(question_.runner)
                  ->call(
                      request, [](std::string_view /*text*/) {},
                      [this, self = handle()](clients::ModelOutcome outcome) {
                        caf::anon_send(self, BidStep{[this, outcome = std::move(outcome)] {
                                         std::visit([this](const auto& given) { take(given); }, outcome);
                                       }});
                      });
  }

  void take(const ModelReply& reply) {
    cost_usd_ += reply.cost_usd;
    const auto call = std::ranges::find_if(reply.tool_calls, [this](const ToolCall& each) {
      return each.name.ends_with(question_.tool.name) && !each.fault;
    });
    if (call == reply.tool_calls.end())
      return finish({.problem = "the model did not call " + question_.tool.name});
    finish({.arguments = call->arguments});
  }

  void take(const clients::ModelFailure& failure) {
    using Kind = clients::ModelFailure::Kind;
    cost_usd_ += failure.cost_usd;
    // Only one call's money is set aside, so a failure that was billed is the last.
    if (failure.retryable && tries_ < kMaxBidTries && cost_usd_ == 0) {
      return delayed_send(handle(), failure.retry_after.value_or(kBidRetryDelay * tries_),
                          BidStep{[this] { call(); }});
    }
    finish({.problem = failure.message,
            .misconfigured = failure.kind == Kind::auth_failed || failure.kind == Kind::model_invalid});
  }

  void finish(Answer answer) {
    answer.cost_usd = cost_usd_;
    done_(std::move(answer));
    quit();
  }

  Services& services_;
  const Question question_;
  const Done<Answer> done_;
  Cancel cancel_;
  int tries_ = 0;
  double cost_usd_ = 0;
};

}  // namespace

BidActor spawn_bid(caf::actor_system& system, Services& services, Question question, Done<Answer> done) {
  return system.spawn<BidShell>(&services, std::move(question), std::move(done));
}

}  // namespace helix::actors
