#include "actors/tools/mcp/authorization.hpp"

#include "actors/review/pending.hpp"
#include "actors/run/run_core.hpp"
#include "actors/tools/mcp/mcp_source.hpp"

namespace helix::actors {
namespace {

constexpr Millis kFirstPollDelay(500);
constexpr Millis kLongestPollDelay(30'000);

void poll_later(Services& services, const std::string& hold_id, const clients::CivicChallenge& challenge,
                Millis delay) {
  if_still_pending(services, hold_id, delay, [&services, challenge, delay](const Hold& hold) {
    const auto gateway = civic_gateway(*services.settings);
    if (!gateway) return;
    clients::poll_civic(
        *services.loop, *gateway, challenge, [&services, challenge, delay, hold](clients::CivicPoll poll) {
          using enum clients::CivicPoll::State;
          if (poll.state == waiting)
            return poll_later(services, hold.id, challenge, std::min(delay * 5 / 4, kLongestPollDelay));
          Verdict verdict{hold.id, Decision::approve};
          if (poll.state == failed)
            verdict = {hold.id, Decision::reject, {}, "The authorization with Civic failed."};
          services.runs->post(hold.run_id, [verdict](RunCore& run) {
            if (run.log().pending_holds().contains(verdict.hold_id))
              run.decide_hold(verdict, std::string(kCivic));
          });
        });
  });
}

}  // namespace

std::optional<Authorization> Authorization::of(const Json& resume) {
  const JsonDoc given(resume);
  return given["civic_challenge"].exists() ? std::optional(from_json<Authorization>(given)) : std::nullopt;
}

void await_authorization(Services& services, const Hold& hold) {
  const auto authorization = Authorization::of(hold.resume);
  if (authorization && !authorization->challenge.poll_url.empty())
    poll_later(services, hold.id, authorization->challenge, kFirstPollDelay);
}

}  // namespace helix::actors
