#pragma once

#include "clients/http/loop.hpp"
#include "clients/mcp/civic.hpp"
#include "config/settings.hpp"
#include "protocol/base/clock.hpp"
#include "protocol/hold.hpp"

namespace helix::actors {

/// How one attempt to tell a reviewer ended.
struct NoticeOutcome {
  std::optional<std::string> problem;
  bool worth_retrying = true;
  Millis retry_after{};
};

/// The review queue's calls to the outside. None blocks, and `done` is called on any thread.
class Notifier {
 public:
  Notifier(const config::Settings& settings, clients::HttpLoop& loop, const WallClock& clock)
      : settings_(settings), loop_(loop), clock_(clock) {}
  virtual ~Notifier() = default;

  /// Tries once to tell the hold's reviewer, by mail or webhook.
  virtual void notify(const Hold& hold, const std::string& public_url,
                      const std::function<void(NoticeOutcome)>& done);
  /// Asks Civic whether a person has authorized a call. Throws if Civic is no longer configured.
  virtual void poll(const clients::CivicChallenge& challenge, std::function<void(clients::CivicPoll)> done);

 private:
  const config::Settings& settings_;
  clients::HttpLoop& loop_;
  const WallClock& clock_;
};

}  // namespace helix::actors
