#include <boost/test/unit_test.hpp>
#include <latch>
#include <random>

#include "clients/mail/smtp.hpp"
#include "protocol/base/text.hpp"
#include "tests/clients/stub_server.hpp"

using namespace helix;
using namespace helix::clients;

namespace {

const Mail kMail{.to = {"a@example.com"}, .bcc = {"B <b@example.com>"}, .subject = "Hello", .body = "Hi"};

/// Talks SMTP as far as the end of a message, and returns the client's commands.
std::string take_mail(Peer peer, std::string_view refused = "nobody") {
  std::string commands;
  peer.write("220 ready\r\n");
  for (std::string line; !(line = peer.read_until("\r\n")).empty(); commands += line) {
    if (line.starts_with("DATA")) {
      peer.write("354 go on\r\n");
      peer.read_until("\r\n.\r\n");
      break;
    }
    peer.write(line.find(refused) == std::string::npos ? "250 ok\r\n" : "550 no such user\r\n");
  }
  return commands;
}

MailOutcome deliver(const std::function<void(Peer)>& serve, const Mail& mail = kMail) {
  const StubServer server(serve);
  HttpLoop loop;
  return awaited<MailOutcome>([&](auto done) {
    send_mail(loop, {server.url("smtp"), "me@example.com"}, mail, done);
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(mail)

using enum MailOutcome::Status;

BOOST_AUTO_TEST_CASE(a_message_goes_to_every_recipient_and_hides_the_blind_ones) {
  std::string commands;
  const auto outcome = deliver([&](Peer peer) {
    commands = take_mail(peer);
    peer.write("250 queued\r\n");
  });
  BOOST_TEST((outcome.status == sent));
  BOOST_TEST(commands.ends_with("RCPT TO:<a@example.com>\r\nRCPT TO:<b@example.com>\r\n"));
  BOOST_TEST(compose(kMail, "me@example.com", now(), "id").find("b@example.com") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_refusal_is_certain_and_silence_after_the_message_is_not) {
  const auto one_refused = deliver([](Peer peer) { take_mail(peer, "b@example.com"); });
  BOOST_TEST((one_refused.status == not_sent));
  BOOST_TEST(one_refused.problem == "the mail server refused: 550 no such user");
  const auto spam = deliver([](Peer peer) {
    take_mail(peer);
    peer.write("554 spam\r\n");
  });
  BOOST_TEST((spam.status == not_sent));
  BOOST_TEST((deliver([](Peer) {}).status == not_sent));
  BOOST_TEST((deliver([](Peer) {}, {.to = {"not an address"}}).status == not_sent));
  BOOST_TEST((deliver([](Peer peer) { take_mail(peer); }).status == unknown));
}

BOOST_AUTO_TEST_CASE(a_slow_mail_server_holds_up_nothing_else) {
  std::latch arrived(1);
  std::latch may_answer(1);
  const StubServer server([&](Peer peer) {
    take_mail(peer);
    arrived.count_down();
    may_answer.wait();
    peer.write("250 queued\r\n");
  });
  HttpLoop loop;
  const auto outcome = awaited<MailOutcome>([&](auto done) {
    send_mail(loop, {server.url("smtp"), "me@example.com"}, kMail, done);
    arrived.wait();
    loop.post([&] { may_answer.count_down(); });
  });
  BOOST_TEST((outcome.status == sent));
}

BOOST_AUTO_TEST_CASE(a_recipient_is_exactly_one_address) {
  BOOST_TEST(mail_address(" \"Doe, J\" <j.doe+x@example.com> ") == "j.doe+x@example.com");
  for (const char* bad :
       {"", "a", "a@", "a@b.c, d@e.f", "a@b.c\r\nRCPT TO:<d@e.f>", "a@b.c <d@e.f>", "A <a@b.c> <d@e.f>"}) {
    BOOST_CHECK_THROW(mail_address(bad), Error);
  }
}

BOOST_AUTO_TEST_CASE(no_text_becomes_a_header_or_a_line_that_smtp_would_alter) {
  const std::vector<std::string> bits{"\r\n", "\n",   "Bcc: x", ".",    "é",
                                      "😀",   "\xff", " ",      "word", std::string(1, '\0')};
  std::mt19937 random(1);
  const auto text = [&] {
    std::string made;
    for (auto count = random() % 60; count > 0; --count) made += bits[random() % bits.size()];
    return made;
  };
  for (int round = 0; round < 200; ++round) {
    const std::string message = compose({{text() + "<a@example.com>"}, {}, {}, text(), text(), text()},
                                        "me@example.com", now(), "id");
    BOOST_TEST(std::ranges::all_of(message, [](char c) { return c > 0; }));
    BOOST_TEST(std::ranges::none_of(split(message, '\n'), [](std::string_view line) {
      return line.starts_with("Bcc") || line.starts_with('.') || line.size() > 998;
    }));
  }
}

BOOST_AUTO_TEST_SUITE_END()
