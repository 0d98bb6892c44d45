#include "actors/review/notifier.hpp"

#include "actors/node/settings.hpp"
#include "actors/review/pending.hpp"
#include "actors/run/run_core.hpp"
#include "clients/mail/smtp.hpp"
#include "clients/webhook/webhook.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

/// The waits between them add up to about two and a half hours.
constexpr int kNoticeAttempts = 9;
constexpr Millis kLongestNoticeWait = std::chrono::hours(1);
/// A burst of holds must not open a connection each.
constexpr int kNoticesAtOnce = 8;
constexpr std::size_t kNoticeArgsBytes = 2000;

/// How one attempt ended.
struct NoticeOutcome {
  std::optional<std::string> problem;
  bool worth_retrying = true;
  Millis retry_after{};
};

std::string notice_headline(const Hold& hold) {
  return fmt::format("Helix: {} is waiting for {} to review {}", hold.agent_id, hold.reviewer,
                     hold.tool_name);
}

/// What the model wrote stays on single labelled lines, so that it cannot pass for ours.
std::string notice_details(const Hold& hold) {
  std::string text = fmt::format("Reason: {}\n", one_line(hold.reason));
  if (hold.rewound_by) text += fmt::format("Warning: {}\n", rewind_warning(*hold.rewound_by));
  if (!trim(hold.note).empty()) text += fmt::format("Note: {}\n", one_line(hold.note, kNoticeArgsBytes));
  text += fmt::format("Arguments: {}\n", one_line(hold.args.text(), kNoticeArgsBytes));
  if (hold.expires_at) text += fmt::format("Expires: {}\n", format_time(*hold.expires_at));
  return text + fmt::format("\nhelix approve {0}\nhelix reject {0}", hold.id);
}

void deliver_notice(Services& services, const Hold& hold, const config::ReviewerConfig& reviewer,
                    const std::function<void(NoticeOutcome)>& done) {
  constexpr std::string_view kMailto = "mailto:";
  const std::string link = fmt::format("{}/#/holds/{}", services.public_url, hold.id);
  if (reviewer.notify.starts_with(kMailto)) {
    const auto mail = services.settings->config()->mail;
    if (!mail) return done({"the configuration has no [mail] table"});
    clients::send_mail(*services.loop, *mail,
                       {.to = {reviewer.notify.substr(kMailto.size())},
                        .subject = notice_headline(hold),
                        .body = notice_details(hold) + "\n" + link},
                       [done](clients::MailOutcome outcome) {
                         done(outcome.problem.empty() ? NoticeOutcome{} : NoticeOutcome{outcome.problem});
                       });
    return;
  }
  const std::string secret = services.settings->credential(reviewer.secret_env);
  if (!reviewer.secret_env.empty() && secret.empty())
    return done({reviewer.secret_env + " is not set", false});
  const Json data = json_object("type", HoldQueued::kType, "link", link, "hold",
                                json_object("id", hold.id, "run_id", hold.run_id, "tool_name", hold.tool_name,
                                            "reviewer", hold.reviewer, "reason", hold.reason));
  const clients::Webhook hook{hold.id, notice_headline(hold) + "\n" + notice_details(hold), link, data};
  services.loop->send(
      clients::webhook_request(reviewer.notify, hook, secret, now()), [done](clients::HttpResponse response) {
        if (response.ok()) return done({});
        const bool passing =
            response.fault || response.status >= 500 || response.status == 408 || response.status == 429;
        done({response.problem(), passing, response.retry_after(now()).value_or(Millis())});
      });
}

void try_notice(Services& services, const std::string& hold_id, int attempt, Millis delay) {
  if_still_pending(services, hold_id, delay, [&services, attempt](const Hold& hold) {
    const auto config = services.settings->config();
    if (!config->reviewers.contains(hold.reviewer)) return;
    if (services.notices_in_flight >= kNoticesAtOnce)
      return try_notice(services, hold.id, attempt, std::chrono::seconds(1));
    ++services.notices_in_flight;
    deliver_notice(
        services, hold, config->reviewers.at(hold.reviewer),
        [&services, attempt, hold](NoticeOutcome outcome) {
          --services.notices_in_flight;
          if (outcome.problem && outcome.worth_retrying && attempt < kNoticeAttempts) {
            const Millis backoff(250 << (2 * attempt));
            return try_notice(services, hold.id, attempt + 1,
                              std::min(std::max(backoff, outcome.retry_after), kLongestNoticeWait));
          }
          services.runs->post(hold.run_id, [event = HoldNotified{hold.id, hold.reviewer, !outcome.problem,
                                                                 attempt, outcome.problem}](RunCore& run) {
            if (!run.log().pending_holds().contains(event.hold_id)) return;
            run.emit(event);
            auto record = storage::require<Hold>(run.transaction().batch(), event.hold_id);
            record.notified = event.delivered;
            storage::put(run.transaction().batch(), record);
          });
        });
  });
}

}  // namespace

void notify_reviewer(Services& services, const Hold& hold) {
  if (!hold.notified && services.settings->config()->reviewers.contains(hold.reviewer))
    try_notice(services, hold.id, 1, Millis());
}

}  // namespace helix::actors
