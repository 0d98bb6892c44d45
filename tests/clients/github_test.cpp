#include "clients/forge/github.hpp"

#include <boost/test/unit_test.hpp>
#include <future>

#include "tests/clients/stub_server.hpp"
#include "tests/support.hpp"

using namespace helix;
using namespace helix::clients;

namespace {

/// Waits for a call's outcome, and throws its error.
template <class T>
T outcome_of(const std::function<void(Done<T>)>& call) {
  const auto outcome = std::make_shared<std::promise<Result<T>>>();
  call([outcome](Result<T> given) { outcome->set_value(std::move(given)); });
  return outcome->get_future().get().value();
}

/// A repository whose answer to a new pull request is up to the test.
struct PullHost {
  explicit PullHost(std::function<void(PullHost&, Peer)> on_post)
      : server([this, on_post = std::move(on_post)](Peer peer) {
          for (std::string request; !(request = peer.read_request()).empty();) {
            if (request.starts_with("POST")) {
              posts.push_back(request);
              return on_post(*this, peer);
            }
            const bool is_list = request.find("/pulls?state=all&head=o%3Afix%2F1 ") != std::string::npos;
            peer.answer(!is_list ? R"({"default_branch":"develop"})"
                        : exists ? R"([{"number":7,"head":{"ref":"fix/1"}}])"
                                 : R"([{"number":1,"head":{"ref":"other"}}])");
          }
        }) {}

  PullOutcome open() {
    return outcome_of<PullOutcome>([this](auto done) {
      GitHub(loop, {server.url(), "o", "r", "t"}).open_draft({"Title", "Body", "fix/1"}, {}, done);
    });
  }

  std::atomic<bool> exists = false;
  std::vector<std::string> posts;
  StubServer server;
  HttpLoop loop;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(github)

using enum PullOutcome::Status;

BOOST_AUTO_TEST_CASE(every_spelling_of_a_remote_gives_its_repository_and_no_other_host_gets_the_token) {
  for (const char* remote : {"https://github.com/o/r", "https://x:y@github.com/o/r.git/",
                             "git@github.com:o/r.git", "ssh://git@ssh.github.com:443/o/r.git"}) {
    const auto repo = github_repo_of(remote, {{"GH_TOKEN", "t"}});
    BOOST_TEST(fmt::format("{} {} {} {}", repo.api_url, repo.owner, repo.name, repo.token) ==
               "https://api.github.com o r t");
  }
  BOOST_CHECK_THROW(github_repo_of("git@example.com:o/r.git", {}), Error);
  BOOST_TEST(github_repo_of("git@example.com:o/r.git", {{"GITHUB_API_URL", "https://example.com/api/v3/"}})
                 .api_url == "https://example.com/api/v3");
}

BOOST_AUTO_TEST_CASE(an_issue_comes_with_every_page_of_its_comments) {
  const StubServer server([&](Peer peer) {
    for (std::string request; !(request = peer.read_request()).empty();) {
      if (request.starts_with("GET /repos/o/r/issues/1 ")) {
        peer.answer(R"({"title":"Broken","body":null})");
      } else if (request.starts_with("GET /repos/o/r/issues/1/comments")) {
        peer.answer(R"([{"body":"a"}])", 200,
                    fmt::format("Link: <x>; rel=\"last\", <{}/two>; rel=\"next\"\r\n", server.url()));
      } else if (request.starts_with("GET /two ")) {
        peer.answer(R"([{"body":"b"}])");
      } else {
        peer.answer(R"({"message":"Not Found"})", 404);
      }
    }
  });
  HttpLoop loop;
  const GitHub github(loop, {server.url(), "o", "r"});
  const auto read_issue = [&](int number) {
    return outcome_of<Issue>([&](auto done) { github.read_issue(number, done); });
  };
  const Issue issue = read_issue(1);
  BOOST_TEST(issue.title + issue.body + issue.comments.at(0).body + issue.comments.at(1).body == "Brokenab");
  BOOST_TEST(error_of([&] { read_issue(2); }) ==
             "GitHub, for o/r: HTTP 404: Not Found; GITHUB_TOKEN is not set");
}

BOOST_AUTO_TEST_CASE(a_pull_request_whose_answer_was_lost_is_adopted_and_never_posted_again) {
  PullHost host([](PullHost& self, Peer) { self.exists = true; });
  BOOST_TEST(host.open().pull.number == 7);
  BOOST_TEST(host.open().pull.number == 7);
  BOOST_REQUIRE(host.posts.size() == 1);
  BOOST_TEST(host.posts[0].ends_with(R"("base":"develop","body":"Body","draft":true})"));
}

BOOST_AUTO_TEST_CASE(only_a_refusal_proves_that_none_was_opened) {
  BOOST_TEST((PullHost([](PullHost&, Peer peer) { peer.answer("", 502); }).open().status == unknown));
  const auto refused =
      PullHost([](PullHost&, Peer peer) {
        peer.answer(
            R"({"message":"Validation Failed","errors":["No commits",{"field":"base","code":"invalid"}]})",
            422);
      }).open();
  BOOST_TEST((refused.status == not_opened));
  BOOST_TEST(refused.problem.ends_with("Validation Failed; No commits; base is invalid"));
}

BOOST_AUTO_TEST_SUITE_END()
