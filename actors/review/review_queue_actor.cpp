#include "actors/review/review_queue_actor.hpp"

#include <spdlog/spdlog.h>

#include "actors/review/notice_queue.hpp"
#include "actors/system/shell.hpp"
#include "actors/tools/mcp/mcp_source.hpp"
#include "actors/tools/mcp/mcp_tool.hpp"
#include "storage/schema.hpp"

namespace helix::actors {
namespace {

constexpr Millis kFirstPollDelay(500);
constexpr Millis kLongestPollDelay(30'000);

/// What a hold calls for while it waits.
struct Attention {
  std::string hold_id;
  bool needs_notice = false;
  std::optional<clients::CivicChallenge> challenge;
};

std::optional<Attention> attention_for(const Hold& hold, const config::Config& config) {
  Attention attention{hold.id, !hold.notified && config.reviewers.contains(hold.reviewer)};
  if (const auto suspended = Authorization::of(hold.resume);
      suspended && !suspended->challenge.poll_url.empty())
    attention.challenge = suspended->challenge;
  return attention.needs_notice || attention.challenge ? std::optional(attention) : std::nullopt;
}

class ReviewQueue final : public Shell, ReviewQueueParts {
 public:
  ReviewQueue(caf::actor_config& config, const ReviewQueueParts& parts)
      : Shell(config, "the review queue"), ReviewQueueParts(parts) {}

  caf::behavior make_behavior() override { return handling<Reviews>(this); }

  void handle(const ReviewHold& review, Done<Json> reply) {
    const auto run_id = try_result([&] {
      const auto hold = storage::require<Hold>(durable, review.verdict.hold_id);
      check_verdict(durable, *settings.config(), toolbox, hold, review.verdict, review.caller);
      return hold.run_id;
    });
    if (!run_id.ok()) return reply(run_id.error());
    runs.send(ToRun{run_id.value(), DecideHold{review.verdict, review.caller}}, std::move(reply));
  }

  void handle(const HoldOpened& opened) {
    if (const auto attention = attention_for(opened.hold, *settings.config())) attend(*attention);
  }

  void handle(TakeUpHolds& start, Done<> reply) {
    public_url_ = std::move(start.public_url);
    const std::shared_ptr<storage::StoreView> rows(new storage::StoreView(durable.snapshot()));
    reply(Unit{});
    const auto read = [rows, config = settings.config()] {
      std::vector<Attention> found;
      storage::scan<Hold>(*rows, {"state", std::string(name_of(HoldState::pending)), true},
                          [&](const Hold& hold) {
                            if (auto attention = attention_for(hold, *config))
                              found.push_back(std::move(*attention));
                            return true;
                          });
      return found;
    };
    ++planned_;
    offload(readers, read, [this](const Result<std::vector<Attention>>& found) {
      --planned_;
      if (!found.ok()) return spdlog::error("cannot read the pending holds: {}", found.error().what());
      for (const Attention& attention : found.value()) attend(attention);
    });
  }

  void handle(const FindHoldTimers& /*asked*/, Done<bool> reply) {
    reply(planned_ > 0 || !notices_.is_idle());
  }

  void handle(const StopAttending& /*asked*/) { stopping_ = true; }

 private:
  /// None once the hold is decided, or there is nothing more to do for it.
  std::optional<Hold> pending(const std::string& hold_id) const {
    const auto hold = try_result([&] { return storage::get<Hold>(durable, hold_id); });
    if (!hold.ok()) spdlog::error("hold {}: {}", hold_id, hold.error().what());
    return !stopping_ && hold.ok() && hold.value() && hold.value()->state == HoldState::pending
               ? hold.value()
               : std::nullopt;
  }

  void plan(Millis delay, std::function<void()> work) {
    ++planned_;
    after(delay, [this, work = std::move(work)] {
      --planned_;
      work();
    });
  }

  void attend(const Attention& attention) {
    if (attention.needs_notice) queue_notice({attention.hold_id});
    if (attention.challenge) plan_poll(attention.hold_id, *attention.challenge, kFirstPollDelay);
  }

  void queue_notice(Notice notice) {
    notices_.add(std::move(notice));
    send_notices();
  }

  void send_notices() {
    while (const auto notice = notices_.start()) {
      const auto hold = pending(notice->hold_id);
      if (!hold || !settings.config()->reviewers.contains(hold->reviewer)) {
        notices_.finish(*notice, {});
        continue;
      }
      const auto done = resume<NoticeOutcome>([this, notice, hold](const Result<NoticeOutcome>& outcome) {
        take_outcome(*notice, *hold,
                     outcome.ok() ? outcome.value() : NoticeOutcome{outcome.error().what(), false});
      });
      if (const auto begun = try_result([&] { notifier.notify(*hold, public_url_, done); }); !begun.ok())
        done(begun.error());
    }
  }

  void take_outcome(const Notice& notice, const Hold& hold, const NoticeOutcome& outcome) {
    if (const auto wait = notices_.finish(notice, outcome)) {
      plan(*wait, [this, notice] { queue_notice({notice.hold_id, notice.attempt + 1}); });
    } else {
      runs.send(ToRun{hold.run_id, RecordNotice{{hold.id, hold.reviewer, !outcome.problem, notice.attempt,
                                                 outcome.problem}}});
    }
    send_notices();
  }

  /// Decides the hold as the person did in their browser.
  void plan_poll(const std::string& hold_id, const clients::CivicChallenge& challenge, Millis delay) {
    plan(delay, [=, this] {
      const auto hold = pending(hold_id);
      if (!hold) return;
      const auto take = [=, this, run_id = hold->run_id](const Result<clients::CivicPoll>& poll) {
        using enum clients::CivicPoll::State;
        if (!poll.ok()) return spdlog::error("hold {}: {}", hold_id, poll.error().what());
        if (poll.value().state == waiting)
          return plan_poll(hold_id, challenge, std::min(delay * 5 / 4, kLongestPollDelay));
        const HoldAnswer verdict =
            poll.value().state == failed
                ? HoldAnswer{hold_id, Decision::reject, {}, "The authorization with Civic failed."}
                : HoldAnswer{hold_id, Decision::approve};
        // It is refused if a reviewer came first.
        runs.send(ToRun{run_id, DecideHold{verdict, std::string(kCivic)}}, [](const Result<Json>&) {});
      };
      const auto done = resume<clients::CivicPoll>(take);
      if (const auto begun = try_result([&] { notifier.poll(challenge, done); }); !begun.ok())
        done(begun.error());
    });
  }

  std::string public_url_;
  NoticeQueue notices_;
  int planned_ = 0;  ///< retries, polls and reads
  bool stopping_ = false;
};

}  // namespace

void spawn_review_queue(ActorSystem& system, Reviews& address, const ReviewQueueParts& parts) {
  spawn_fixed<ReviewQueue>(system, address, parts);
}

}  // namespace helix::actors
