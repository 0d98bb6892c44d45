#include <sys/resource.h>

#include <boost/test/unit_test.hpp>
#include <latch>
#include <random>

#include "clients/http/address.hpp"
#include "clients/http/loop.hpp"
#include "tests/clients/stub_server.hpp"

using namespace helix;
using namespace helix::clients;
using namespace std::chrono_literals;

namespace {

void echo_requests(Peer peer) {
  for (std::string request; !(request = peer.read_request()).empty();) peer.answer(request);
}

bool failed_as(const HttpResponse& response, TransferFault::Kind kind, bool sent) {
  return response.fault && response.fault->kind == kind && response.fault->sent == sent;
}

/// Names a proxy in the environment for as long as it lives.
struct ProxySetting {
  explicit ProxySetting(const std::string& url) { setenv("http_proxy", url.c_str(), 1); }
  ~ProxySetting() { unsetenv("http_proxy"); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(http)

using enum TransferFault::Kind;

BOOST_AUTO_TEST_CASE(a_call_carries_its_headers_and_body_and_reuses_its_connection) {
  const StubServer server(echo_requests);
  HttpLoop loop;
  for (int round = 0; round < 3; ++round) {
    const auto response = loop.fetch(json_post(server.url() + "/a", std::string("x\0y", 3), bearer("key\n")));
    BOOST_TEST(response.ok());
    BOOST_TEST(response.body.starts_with("POST /a "));
    BOOST_TEST(response.body.find("Authorization: Bearer key\r\n") != std::string::npos);
    BOOST_TEST(response.body.ends_with(std::string("\r\n\r\nx\0y", 7)));
  }
  BOOST_TEST(server.connections() == 1);
}

BOOST_AUTO_TEST_CASE(a_bad_header_or_url_is_refused_before_anything_is_sent) {
  const StubServer server(echo_requests);
  HttpLoop loop;
  for (const Headers& headers :
       {Headers{{"A", "b\r\nC: d"}}, Headers{{"A: b\r\nC", "d"}}, Headers{{"", "d"}}}) {
    BOOST_TEST(failed_as(loop.fetch({.url = server.url(), .headers = headers}), refused, false));
  }
  for (const std::string& url : {server.url("gopher"), server.url() + "/a\r\nB: c", std::string("no url")}) {
    BOOST_TEST(failed_as(loop.fetch({.url = url}), refused, false));
  }
  BOOST_TEST(server.connections() == 0);
}

BOOST_AUTO_TEST_CASE(a_call_on_a_fresh_connection_is_never_resent) {
  std::atomic<int> posts = 0;
  const StubServer server([&](Peer peer) {
    while (peer.read_request().starts_with("GET")) peer.answer("");
    ++posts;
  });
  HttpLoop loop;
  BOOST_TEST(loop.fetch({.url = server.url()}).ok());
  HttpRequest request = json_post(server.url(), "{}");
  request.fresh_connection = true;
  BOOST_TEST(failed_as(loop.fetch(request), broken, true));
  BOOST_TEST(posts == 1);
}

BOOST_AUTO_TEST_CASE(a_closed_port_means_that_nothing_was_sent) {
  const std::string url = StubServer(echo_requests).url();
  BOOST_TEST(failed_as(HttpLoop().fetch({.url = url}), unreachable, false));
}

BOOST_AUTO_TEST_CASE(a_large_answer_is_cut_at_the_bound) {
  const StubServer server(echo_requests);
  const auto response = HttpLoop().fetch({.url = server.url(), .max_body_bytes = 3});
  BOOST_TEST(failed_as(response, too_large, true));
  BOOST_TEST(response.body == "GET");
}

BOOST_AUTO_TEST_CASE(a_silent_stream_times_out_after_giving_what_it_had) {
  const StubServer server([](Peer peer) {
    peer.read_request();
    peer.open_stream();
    peer.write("data: one\n\n");
    peer.wait_for_hang_up();
  });
  HttpLoop loop;
  std::string seen;
  const auto response = loop.fetch({.url = server.url(), .idle_timeout = 500ms}, [&](const SseEvent& event) {
    seen += event.data;
    return true;
  });
  BOOST_TEST(failed_as(response, timed_out, true));
  BOOST_TEST(seen == "one");
  BOOST_TEST(loop.fetch({.url = server.url()}, [](const SseEvent&) { return false; }).ok());
}

BOOST_AUTO_TEST_CASE(cancelling_hangs_up_and_is_safe_after_the_loop_has_gone) {
  std::latch arrived(1);
  std::latch hung_up(1);
  const StubServer server([&](Peer peer) {
    peer.read_request();
    arrived.count_down();
    peer.wait_for_hang_up();
    hung_up.count_down();
  });
  Cancel cancel;
  bool called = false;
  {
    HttpLoop loop;
    cancel = loop.send({.url = server.url()}, [&](HttpResponse) { called = true; });
    arrived.wait();
    cancel();
    hung_up.wait();
  }
  cancel();
  BOOST_TEST(!called);
}

BOOST_AUTO_TEST_CASE(timers_fire_in_order_unless_cancelled) {
  HttpLoop loop;
  std::string order;
  awaited<int>([&](auto done) {
    loop.post([&, done] {
      loop.after(1ms, [&] { order += 'a'; });
      loop.after(2ms, [&] { order += 'x'; })();
      loop.after(3ms, [&] { order += 'b'; });
      loop.after(4ms, [done] { done(0); });
    });
  });
  BOOST_TEST(order == "ab");
}

BOOST_AUTO_TEST_CASE(a_thousand_calls_wait_at_once) {
  constexpr int kCalls = 1000;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  std::latch all_arrived(kCalls);
  const StubServer server([&](Peer peer) {
    const std::string request = peer.read_request();
    all_arrived.arrive_and_wait();
    peer.answer(request);
  });
  std::latch all_done(kCalls);
  int matched = 0;
  HttpLoop loop(2 * kCalls);
  for (int call = 0; call < kCalls; ++call) {
    loop.send(json_post(server.url(), fmt::format("[{}]", call)), [&, call](HttpResponse response) {
      matched += response.body.ends_with(fmt::format("[{}]", call)) ? 1 : 0;
      all_done.count_down();
    });
  }
  all_done.wait();
  BOOST_TEST(matched == kCalls);
}

BOOST_AUTO_TEST_CASE(a_call_that_waits_for_a_slot_is_not_timed_out_and_if_cancelled_is_never_sent) {
  std::latch release(1);
  const StubServer server([&](Peer peer) {
    const std::string request = peer.read_request();
    release.wait();
    peer.answer(request, 200, "Connection: close\r\n");
  });
  HttpLoop loop(1);
  loop.send({.url = server.url()}, [](HttpResponse) {});
  loop.send({.url = server.url()}, [](HttpResponse) { BOOST_FAIL("it was cancelled"); })();
  loop.after(1500ms, [&] { release.count_down(); });
  BOOST_TEST(loop.fetch({.url = server.url(), .idle_timeout = 1400ms}).ok());
  BOOST_TEST(server.connections() == 2);
}

BOOST_AUTO_TEST_CASE(a_public_only_call_reaches_no_private_address_by_name_reuse_or_redirect) {
  std::atomic<int> requests = 0;
  const StubServer inside([&](Peer peer) {
    for (; !peer.read_request().empty(); peer.answer("secret")) ++requests;
  });
  const StubServer outside([&](Peer peer) {
    while (!peer.read_request().empty()) peer.answer("", 302, "Location: " + inside.url() + "\r\n");
  });
  HttpLoop loop;
  const auto guarded = [&](const std::string& url) {
    return loop.fetch(
        {.url = url, .follow_redirects = true, .public_only = true, .exempt_urls = {outside.url()}});
  };
  for (const char* host : {"127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"}) {
    BOOST_TEST(failed_as(guarded(inside.url("http", host)), refused, false), host);
  }
  BOOST_TEST(guarded(outside.url()).problem() == "127.0.0.1 is not a public address");
  BOOST_TEST(inside.connections() == 0);

  BOOST_TEST(loop.fetch({.url = outside.url(), .follow_redirects = true}).body == "secret");
  BOOST_TEST(!guarded(outside.url()).ok());
  BOOST_TEST(loop.fetch({.url = inside.url()}).ok());
  BOOST_TEST(!guarded(inside.url()).ok());
  BOOST_TEST(requests == 2);
}

BOOST_AUTO_TEST_CASE(loopback_is_never_reached_through_a_proxy) {
  const StubServer proxy(echo_requests);
  const StubServer server(echo_requests);
  const ProxySetting setting(proxy.url());
  BOOST_TEST(HttpLoop().fetch({.url = server.url("http", "localhost")}).ok());
  BOOST_TEST(proxy.connections() == 0);
}

BOOST_AUTO_TEST_CASE(only_addresses_of_the_open_internet_are_public) {
  for (const char* address : {"1.1.1.1", "172.32.0.1", "100.128.0.1", "223.255.255.255", "2606:4700::1",
                              "::ffff:8.8.8.8", "64:ff9b::808:808"}) {
    BOOST_TEST(is_public_address(address), address);
  }
  for (const char* address : {"0.0.0.0",
                              "10.1.2.3",
                              "100.64.0.1",
                              "127.9.9.9",
                              "169.254.169.254",
                              "172.31.255.255",
                              "192.168.0.1",
                              "198.19.0.1",
                              "224.0.0.1",
                              "255.255.255.255",
                              "::",
                              "::1",
                              "::10.0.0.1",
                              "::ffff:10.0.0.1",
                              "fe80::1",
                              "fe80::1%eth0",
                              "fd00::1",
                              "ff02::1",
                              "64:ff9b::a00:1",
                              "2002:a00:1::",
                              "2001::1",
                              "",
                              "example.com"}) {
    BOOST_TEST(!is_public_address(address), address);
  }
}

BOOST_AUTO_TEST_CASE(events_are_the_same_wherever_the_stream_is_cut) {
  const std::string_view stream =
      "\xEF\xBB\xBF"
      "event: a\r\nid: 7\r\ndata: one\r\ndata:two\r\n\r\n: comment\n\ndata\n\nevent: lost\n\ndata:  "
      "x\r\rdata: unfinished";
  const std::vector<SseEvent> expected{{"a", "one\ntwo", "7"}, {"", "", "7"}, {"", " x", "7"}};
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    SseParser parser(100);
    std::vector<SseEvent> events;
    for (std::string_view rest = stream; !rest.empty();) {
      const std::string_view piece = rest.substr(0, random() % 9);
      std::ranges::move(parser.feed(piece), std::back_inserter(events));
      rest.remove_prefix(piece.size());
    }
    BOOST_TEST((events == expected));
  }
  BOOST_CHECK_THROW(SseParser(10).feed("data: 123\ndata: 456\n"), Error);
}

BOOST_AUTO_TEST_SUITE_END()
