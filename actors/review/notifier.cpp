#include "actors/review/notifier.hpp"

#include "actors/tools/mcp/mcp_source.hpp"
#include "clients/mail/smtp.hpp"
#include "clients/webhook/webhook.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kNoticeArgsBytes = 2000;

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

}  // namespace

void Notifier::notify(const Hold& hold, const std::string& public_url,
                      const std::function<void(NoticeOutcome)>& done) {
  const auto config = settings_.config();
  const auto named = config->reviewers.find(hold.reviewer);
  if (named == config->reviewers.end()) return done({"the configuration no longer has this reviewer", false});
  const config::ReviewerConfig& reviewer = named->second;
  constexpr std::string_view kMailto = "mailto:";
  const std::string link = fmt::format("{}/#/holds/{}", public_url, hold.id);
  if (reviewer.notify.starts_with(kMailto)) {
    const auto& mail = config->mail;
    if (!mail) return done({"the configuration has no [mail] table"});
    clients::send_mail(loop_, *mail,
                       {.to = {reviewer.notify.substr(kMailto.size())},
                        .subject = notice_headline(hold),
                        .body = notice_details(hold) + "\n" + link},
                       [done](clients::MailOutcome outcome) {
                         done(outcome.problem.empty() ? NoticeOutcome{} : NoticeOutcome{outcome.problem});
                       });
    return;
  }
  const std::string secret = settings_.credential(reviewer.secret_env);
  if (!reviewer.secret_env.empty() && secret.empty())
    return done({reviewer.secret_env + " is not set", false});
  const Json data = json_object("type", HoldQueued::kType, "link", link, "hold",
                                json_object("id", hold.id, "run_id", hold.run_id, "tool_name", hold.tool_name,
                                            "reviewer", hold.reviewer, "reason", hold.reason));
  const clients::Webhook hook{hold.id, notice_headline(hold) + "\n" + notice_details(hold), link, data};
  loop_.send(clients::webhook_request(reviewer.notify, hook, secret, clock_.now()),
             [this, done](clients::HttpResponse response) {
               if (response.ok()) return done({});
               const bool passing = response.fault || response.status >= 500 || response.status == 408 ||
                                    response.status == 429;
               done({response.problem(), passing, response.retry_after(clock_.now()).value_or(Millis())});
             });
}

void Notifier::poll(const clients::CivicChallenge& challenge, std::function<void(clients::CivicPoll)> done) {
  const auto gateway = civic_gateway(settings_);
  if (!gateway) fail(ErrorKind::lifecycle_conflict, "Civic is no longer configured");
  clients::poll_civic(loop_, *gateway, challenge, std::move(done));
}

}  // namespace helix::actors
