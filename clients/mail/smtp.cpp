#include "clients/mail/smtp.hpp"

#include <curl/curl.h>

#include "clients/http/transfer.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

constexpr std::chrono::minutes kSmtpIdleTimeout(2);

class MailTransfer final : public Transfer {
 public:
  MailTransfer(MailSettings settings, Mail mail, std::function<void(MailOutcome)> done)
      : Transfer(kSmtpIdleTimeout),
        settings_(std::move(settings)),
        mail_(std::move(mail)),
        done_(std::move(done)) {}

  void prepare() override {
    aim(settings_.url, "smtp,smtps", settings_.ca_file);
    curl_easy_setopt(handle(), CURLOPT_MAIL_FROM, mail_address(settings_.from).c_str());
    curl_easy_setopt(handle(), CURLOPT_MAIL_RCPT, keep_list(recipients_of(mail_)));
    message_ = compose(mail_, settings_.from, now(), new_id("mail"));
    const bool exposes_password = !settings_.user.empty() && !origin_of(settings_.url)->is_loopback();
    curl_easy_setopt(handle(), CURLOPT_USE_SSL,
                     static_cast<long>(exposes_password ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    if (!settings_.user.empty()) {
      curl_easy_setopt(handle(), CURLOPT_USERNAME, settings_.user.c_str());
      curl_easy_setopt(handle(), CURLOPT_PASSWORD, settings_.password.c_str());
    }
    curl_easy_setopt(handle(), CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(handle(), CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(handle(), CURLOPT_READFUNCTION, on_read);
    curl_easy_setopt(handle(), CURLOPT_READDATA, this);
    curl_easy_setopt(handle(), CURLOPT_HEADERFUNCTION, on_reply);
    curl_easy_setopt(handle(), CURLOPT_HEADERDATA, this);
  }

 private:
  static std::size_t on_read(char* buffer, std::size_t size, std::size_t count, void* data) {
    auto& self = *static_cast<MailTransfer*>(data);
    const std::size_t copied = self.message_.copy(buffer, size * count, self.offset_);
    self.offset_ += copied;
    // A server delivers nothing until it has the mark that follows the last byte.
    if (self.offset_ == self.message_.size()) self.note_sent();
    return copied;
  }

  static std::size_t on_reply(char* line, std::size_t /*one*/, std::size_t size, void* data) {
    auto& self = *static_cast<MailTransfer*>(data);
    if (self.refusal_.empty() && size > 0 && (*line == '4' || *line == '5'))
      self.refusal_ = one_line({line, size});
    if (size > 0 && *line == '3') self.refusal_.clear();  // a refused greeting or login was got round
    return size;
  }

  void finish(std::optional<TransferFault> fault) override {
    using enum MailOutcome::Status;
    if (!fault) return done_({});
    if (!refusal_.empty()) return done_({not_sent, "the mail server refused: " + refusal_});
    done_({fault->sent ? unknown : not_sent, fault->message});
  }

  MailSettings settings_;
  Mail mail_;
  std::function<void(MailOutcome)> done_;
  std::string message_;
  std::size_t offset_ = 0;
  std::string refusal_;
};

}  // namespace

Cancel send_mail(HttpLoop& loop, const MailSettings& settings, Mail mail,
                 std::function<void(MailOutcome)> done) {
  return loop.start_apart(std::make_shared<MailTransfer>(settings, std::move(mail), std::move(done)));
}

}  // namespace helix::clients
