#include "clients/mail/smtp.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "protocol/base/crypto.hpp"
#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

constexpr std::size_t kMaxAddressBytes = 254;
/// These keep each line within the 76 characters that MIME allows.
constexpr std::size_t kEncodedWordBytes = 39;
constexpr std::size_t kBase64LineBytes = 57;
constexpr std::size_t kPlainHeaderBytes = 900;

bool only(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](unsigned char c) {
    return c < 0x80 &&
           (std::isalnum(c) != 0 || punctuation.find(static_cast<char>(c)) != std::string_view::npos);
  });
}

/// Free text for a header. It goes as it is only if made of letters, digits and `plain_punctuation`.
std::string header_text(std::string_view given, std::string_view plain_punctuation) {
  std::string text = one_line(given, given.size());
  if (text.size() <= kPlainHeaderBytes && only(text, plain_punctuation)) return text;
  std::vector<std::string> words;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t size = std::min(kEncodedWordBytes, rest.size());
    while (size < rest.size() && (rest[size] & 0xC0) == 0x80) --size;
    words.push_back("=?UTF-8?B?" + to_base64(rest.substr(0, size)) + "?=");
    rest.remove_prefix(size);
  }
  return fmt::to_string(fmt::join(words, "\r\n "));
}

std::string mailbox_header(std::string_view name, const std::vector<std::string>& mailboxes) {
  std::vector<std::string> shown;
  for (const std::string_view mailbox : mailboxes) {
    const auto bracket = mailbox.rfind('<');
    std::string_view person = bracket == std::string_view::npos ? "" : trim(mailbox.substr(0, bracket));
    if (person.size() > 1 && person.starts_with('"') && person.ends_with('"')) {
      person = person.substr(1, person.size() - 2);
    }
    const std::string address = mail_address(mailbox);
    shown.push_back(person.empty() ? address : fmt::format("{} <{}>", header_text(person, " -'"), address));
  }
  return shown.empty() ? "" : fmt::format("{}: {}\r\n", name, fmt::join(shown, ",\r\n "));
}

std::string text_part(std::string_view subtype, std::string_view given) {
  std::string text;
  for (const char c : valid_utf8(given)) {
    if (c == '\n' && !text.ends_with('\r')) text += '\r';
    text += c;
  }
  std::string part = fmt::format(
      "Content-Type: text/{}; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n", subtype);
  for (std::size_t at = 0; at < text.size(); at += kBase64LineBytes) {
    part += to_base64(std::string_view(text).substr(at, kBase64LineBytes)) + "\r\n";
  }
  return part;
}

}  // namespace

std::string mail_address(std::string_view mailbox) {
  std::string_view address = trim(mailbox);
  // A name that holds an address would show the reviewer one recipient and reach another.
  if (const auto bracket = address.find_first_of("<@"); address.ends_with('>') && bracket < address.size()) {
    if (address[bracket] == '<') address = address.substr(bracket + 1, address.size() - bracket - 2);
  }
  const auto parts = split(address, '@');
  if (address.size() > kMaxAddressBytes || parts.size() != 2 || parts[0].empty() || parts[1].empty() ||
      !only(parts[0], ".#$&'*+/=?^_`{|}~-") || !only(parts[1], ".-")) {
    fail(ErrorKind::invalid_params, "\"{}\" is not one mail address", one_line(mailbox, 100));
  }
  return std::string(address);
}

std::vector<std::string> recipients_of(const Mail& mail) {
  std::vector<std::string> addresses;
  for (const auto* list : {&mail.to, &mail.cc, &mail.bcc}) {
    for (const std::string& mailbox : *list) {
      std::string address = mail_address(mailbox);
      if (std::ranges::find(addresses, address) == addresses.end()) addresses.push_back(std::move(address));
    }
  }
  if (addresses.empty()) fail(ErrorKind::invalid_params, "the mail has no recipient");
  return addresses;
}

std::string compose(const Mail& mail, std::string_view from, Time time, std::string_view id) {
  const std::string sender = mail_address(from);
  const std::string head = fmt::format(
      "Date: {:%a, %d %b %Y %H:%M:%S} +0000\r\n{}{}{}Subject: {}\r\nMessage-ID: <{}{}>\r\n"
      "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n",
      fmt::gmtime(std::chrono::system_clock::to_time_t(time)), mailbox_header("From", {std::string(from)}),
      mailbox_header("To", mail.to), mailbox_header("Cc", mail.cc),
      header_text(mail.subject, " !\"#$%&'()*+,-./:;<>?@[]_|"), id, sender.substr(sender.find('@')));
  if (mail.html.empty()) return head + text_part("plain", mail.body);
  return fmt::format(
      "{0}Content-Type: multipart/alternative; boundary=\"{1}\"\r\n\r\n--{1}\r\n{2}--{1}\r\n{3}--{1}--\r\n",
      head, id, text_part("plain", mail.body), text_part("html", mail.html));
}

}  // namespace helix::clients
