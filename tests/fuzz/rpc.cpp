#include "protocol/server/routes.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace {

using namespace helix;

/// Has one method, `echo`.
struct EchoBackend final : Backend {
  Method echo{"echo"};

  Principal authenticate(std::string_view) override { return {"fuzz"}; }
  Session session(const Principal&, std::string_view) override { return {}; }
  int requests_per_second() override { return 1'000'000; }
  const Method* method(std::string_view name) override { return name == echo.name ? &echo : nullptr; }
  void call(const Method&, Request request) override { request.reply(request.params.json()); }
  std::shared_ptr<Subscription> subscribe(const std::string&, std::string_view, bool) override { return {}; }
  std::shared_ptr<Subscription> export_run(const std::string&) override { return {}; }
  Artifact artifact(std::string_view) override { return {}; }
  void read_artifact(std::string, std::size_t, Done<std::string>) override {}
  std::string_view role() override { return "leader"; }
  std::optional<Error> failure() override { return {}; }
};

struct Post final : server::Exchange, server::ServerThread {
  std::string_view sent;
  int answers = 0;

  std::string_view method() const override { return "POST"; }
  std::string_view path() const override { return {}; }
  std::string_view query() const override { return {}; }
  std::string_view header(std::string_view) const override { return {}; }
  std::string_view body() const override { return sent; }
  std::size_t body_size() const override { return sent.size(); }
  bool is_tls() const override { return false; }
  std::shared_ptr<server::BodyStream> stream(const server::Headers&, std::optional<std::size_t>) override {
    return {};
  }
  server::Headers headers() const override { return {}; }
  ServerThread& thread() override { return *this; }
  void post(std::function<void()>) override {}
  Cancel after(Millis, std::function<void()>) override { return {}; }

  void respond(int status, const server::Headers&, std::string text) override {
    ++answers;
    invariant(status == 204 || try_result([&] { JsonDoc::trusted(text); }).ok(), "an answer is JSON");
  }
};

}  // namespace

void fuzz(std::string_view input) {
  EchoBackend backend;
  server::Authenticator authenticator(backend);
  const auto post = std::make_shared<Post>();
  post->sent = input;
  server::serve_rpc(authenticator, post);
  invariant(post->answers == 1, "every body gets one answer");
}
