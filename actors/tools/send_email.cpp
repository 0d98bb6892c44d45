#include "actors/tools/built_in.hpp"
#include "clients/mail/smtp.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxRecipients = 50;

std::vector<std::string> read_addresses(JsonView given, std::string_view name) {
  if (given.is_null() || (given.is_string() && trim(given.view()).empty())) return {};
  return given.is_string() ? std::vector{given.string()} : from_json<std::vector<std::string>>(given, name);
}

clients::Mail read_mail(JsonView args) {
  clients::Mail mail{read_addresses(args["to"], "to"),
                     read_addresses(args["cc"], "cc"),
                     read_addresses(args["bcc"], "bcc"),
                     from_json<std::string>(args["subject"], "subject"),
                     from_json<std::string>(args["body"], "body"),
                     args["html"].string()};
  if (clients::recipients_of(mail).size() > kMaxRecipients) {
    fail(ErrorKind::invalid_params, "a mail has at most {} recipients", kMaxRecipients);
  }
  return mail;
}

class SendEmail final : public OutsideTool {
 public:
  SendEmail(const config::Settings& settings, clients::HttpLoop& loop)
      : OutsideTool(send_email_info()), settings_(settings), loop_(loop) {}

  std::optional<std::string> missing() const override {
    const auto config = settings_.config();
    if (!config->mail) return "the configuration has no [mail] table";
    if (!config->mail->password_env.empty() && config->mail->password.empty()) {
      return config->mail->password_env + " is not set in the server's environment";
    }
    return std::nullopt;
  }

  void check(JsonView args) const override { read_mail(args); }

  /// A rule on `to` must see everyone who gets the mail, and no display names.
  Json policy_view(const Json& args) const override {
    auto members = from_json<std::map<std::string, Json>>(args);
    members["to"] = to_json(clients::recipients_of(read_mail(JsonDoc(args))));
    return to_json(members);
  }

  Cancel call(const ToolUse& use, Done<ToolResult> done) const override {
    const auto config = settings_.config();
    if (!config->mail) fail(ErrorKind::lifecycle_conflict, "the configuration has no [mail] table");
    clients::Mail mail = read_mail(JsonDoc(use.args));
    const Json report = json_object("sent", clients::recipients_of(mail).size(), "failed", 0);
    return clients::send_mail(
        loop_, *config->mail, std::move(mail), [report, done](const clients::MailOutcome& outcome) {
          using enum clients::MailOutcome::Status;
          if (outcome.status == not_sent)
            return done(ToolResult{ToolResult::Status::failed, "The mail was not sent: " + outcome.problem});
          done(outcome.status == unknown ? ToolResult{ToolResult::Status::unknown, outcome.problem}
                                         : ToolResult{.text = report.text()});
        });
  }

 private:
  const config::Settings& settings_;
  clients::HttpLoop& loop_;
};

}  // namespace

ToolInfo send_email_info() {
  return also_taking(
      {"helix.send_email", "Send a mail. A person may review it first, and you are told the outcome.",
       object_schema(R"({"to": {"type": "array", "items": {"type": "string"}},
                                       "cc": {"type": "array", "items": {"type": "string"}},
                                       "bcc": {"type": "array", "items": {"type": "string"}},
                                       "subject": {"type": "string"}, "body": {"type": "string"},
                                       "html": {"type": "string", "description": "An HTML form of the body."}})",
                     {"to", "subject", "body"}),
       Effect::external},
      R"({"to": {"type": ["array", "string"], "items": {"type": "string"}},
                              "cc": {"type": ["array", "string"], "items": {"type": "string"}},
                              "bcc": {"type": ["array", "string"], "items": {"type": "string"}}})");
}

std::shared_ptr<const Tool> make_send_email(const config::Settings& settings, clients::HttpLoop& loop) {
  return std::make_shared<SendEmail>(settings, loop);
}

}  // namespace helix::actors
