#pragma once

/// `Listener` and `Exchange` over RESTinio, for either kind of socket. It is slow to compile, so each kind
/// has a source file of its own.

#include <restinio/all.hpp>

#include "protocol/base/address.hpp"
#include "protocol/server/listener.hpp"

namespace helix::server {

/// Marks our servers, to give them the parser below.
struct BoundedBodies : restinio::default_http_methods_t {};

std::unique_ptr<Listener> bind_tls(const Address& address, const Endpoint& endpoint,
                                   Listener::Handler handler);

}  // namespace helix::server

/// RESTinio answers a body beyond its limit by closing the connection. This parser keeps only the start of
/// such a body, so that the route can refuse it properly.
template <>
inline http_parser_settings restinio::impl::create_parser_settings<helix::server::BoundedBodies>() noexcept {
  using helix::server::kMaxBodyBytes;
  http_parser_settings settings = create_parser_settings<restinio::default_http_methods_t>();
  settings.on_headers_complete = [](http_parser* parser) {
    constexpr std::size_t kMaxDrainedBytes = 16 * kMaxBodyBytes;
    constexpr int kSkipBody = 1;
    auto& context = *static_cast<http_parser_ctx_t*>(parser->data);
    context.m_leading_headers_completed = true;
    if (parser->content_length == ULLONG_MAX || parser->content_length <= kMaxBodyBytes) return 0;
    // Most clients read no answer until they have sent it all, so a body is drained if that is quick.
    const bool asks_first = context.m_header.has_field(http_field::expect);
    return asks_first || parser->content_length > kMaxDrainedBytes ? kSkipBody : 0;
  };
  settings.on_body = [](http_parser* parser, const char* bytes, std::size_t size) {
    std::string& body = static_cast<http_parser_ctx_t*>(parser->data)->m_body;
    if (body.size() <= kMaxBodyBytes) body.append(bytes, size);
    return 0;
  };
  settings.on_chunk_header = nullptr;
  return settings;
}

namespace helix::server {

template <class Output>
class RestinioStream final : public BodyStream {
 public:
  explicit RestinioStream(restinio::response_builder_t<Output> response) : response_(std::move(response)) {}

  void write(std::string bytes, Done<> written) override {
    append(std::move(bytes));
    response_.flush([written = std::move(written)](const std::error_code& error) {
      written(error ? Result<>(Error(Code::internal, error.message())) : Unit{});
    });
  }

  void finish(std::string last_bytes) override {
    append(std::move(last_bytes));
    response_.done();
  }

  void abort() override {
    // The header has gone, so this only has the connection closed after the response.
    response_.connection_close();
    response_.done();
  }

 private:
  void append(std::string bytes) {
    if (bytes.empty()) return;
    if constexpr (std::is_same_v<Output, restinio::chunked_output_t>) {
      response_.append_chunk(std::move(bytes));
    } else {
      response_.append_body(std::move(bytes));
    }
  }

  restinio::response_builder_t<Output> response_;
};

struct AsioThread final : ServerThread {
  asio::io_context io{1};

  void post(std::function<void()> work) override { asio::post(io, std::move(work)); }

  Cancel after(Millis delay, std::function<void()> work) override {
    const auto timer = std::make_shared<asio::steady_timer>(io, delay);
    timer->async_wait([timer, work = std::move(work)](const std::error_code& cancelled) {
      if (!cancelled) work();
    });
    return [timer] { timer->cancel(); };
  }
};

class RestinioExchange final : public Exchange {
 public:
  RestinioExchange(restinio::request_handle_t request, std::shared_ptr<ServerThread> thread, bool tls)
      : thread_(std::move(thread)), request_(std::move(request)), tls_(tls) {}

  std::string_view method() const override { return request_->header().method().c_str(); }
  std::string_view path() const override { return request_->header().path(); }
  std::string_view query() const override { return request_->header().query(); }
  std::string_view header(std::string_view name) const override {
    return request_->header().opt_value_of(name).value_or("");
  }
  Headers headers() const override {
    Headers all;
    for (const auto& field : request_->header()) all.emplace_back(field.name(), field.value());
    return all;
  }
  std::string_view body() const override { return request_->body(); }
  bool is_tls() const override { return tls_; }

  std::size_t body_size() const override {
    return std::max<std::size_t>(body().size(),
                                 std::strtoull(std::string(header("Content-Length")).c_str(), nullptr, 10));
  }

  void respond(int status, const Headers& headers, std::string body) override {
    auto response = begin<restinio::restinio_controlled_output_t>(status, headers);
    if (body_size() > kMaxBodyBytes) response.connection_close();
    response.set_body(std::move(body)).done();
  }

  std::shared_ptr<BodyStream> stream(const Headers& headers, std::optional<std::size_t> length) override {
    using restinio::chunked_output_t;
    using restinio::user_controlled_output_t;
    if (!length)
      return std::make_shared<RestinioStream<chunked_output_t>>(begin<chunked_output_t>(200, headers));
    auto response = begin<user_controlled_output_t>(200, headers);
    response.set_content_length(*length);
    return std::make_shared<RestinioStream<user_controlled_output_t>>(std::move(response));
  }

  ServerThread& thread() override { return *thread_; }

 private:
  template <class Output>
  restinio::response_builder_t<Output> begin(int status, const Headers& headers) {
    auto response =
        request_->create_response<Output>({restinio::http_status_code_t(static_cast<std::uint16_t>(status)),
                                           http_status_str(static_cast<http_status>(status))});
    for (const auto& [name, value] : headers) response.append_header(name, value);
    return response;
  }

  std::shared_ptr<ServerThread> thread_;
  restinio::request_handle_t request_;
  bool tls_;
};

template <class Base>
class RestinioListener final : public Listener {
 public:
  struct Traits : Base {
    using http_methods_mapper_t = BoundedBodies;
  };
  using Settings = restinio::server_settings_t<Traits>;

  RestinioListener(const Address& address, const Endpoint& endpoint, Handler handler, Settings settings = {})
      : server_(restinio::external_io_context(loop_->io),
                complete(std::move(settings), address, endpoint, std::move(handler))) {
    try {
      server_.open_sync();
    } catch (const std::system_error& error) {
      fail(Code::invalid_params, "cannot listen on {}:{}: {}", address.host, address.port,
           error.code().message());
    }
  }

  ~RestinioListener() override {
    if (!thread_.joinable()) return;
    asio::steady_timer grace(loop_->io, Millis(20));
    grace.async_wait([this](const std::error_code&) { loop_->io.stop(); });
    thread_.join();
  }

  const std::string& url() const override { return url_; }
  std::shared_ptr<ServerThread> thread() const override { return loop_; }
  Descriptor socket() const override { return Descriptor(fcntl(socket_, F_DUPFD_CLOEXEC, 0)); }

  void serve() override {
    thread_ = std::thread([this] {
      pthread_setname_np(pthread_self(), "helix-http");
      loop_->io.run();
    });
  }

 private:
  Settings complete(Settings settings, const Address& address, const Endpoint& endpoint, Handler handler) {
    using std::chrono::minutes;
    const bool tls = !endpoint.tls_certificate.empty();
    settings.address(address.host).port(endpoint.socket < 0 ? address.port : 0);
    if (address.host.find(':') != std::string::npos) settings.protocol(asio::ip::tcp::v6());
    settings.socket_options_setter([](auto& options) { options.set_option(asio::ip::tcp::no_delay(true)); });
    settings.buffer_size(16 << 10);
    settings.read_next_http_message_timelimit(minutes(5)).write_http_response_timelimit(minutes(5));
    settings.handle_request_timeout(minutes(60));  // an erasure rewrites the whole store
    settings.acceptor_post_bind_hook([this, tls, given = endpoint.socket](asio::ip::tcp::acceptor& acceptor) {
      if (given >= 0) {
        const auto protocol = acceptor.local_endpoint().protocol();
        acceptor.close();
        acceptor.assign(protocol, dup(given));
      }
      socket_ = acceptor.native_handle();
      // No child process may keep the port.
      fcntl(socket_, F_SETFD, FD_CLOEXEC);
      const auto bound = acceptor.local_endpoint();
      const std::string host = bound.address().is_unspecified() ? "127.0.0.1" : bound.address().to_string();
      const bool bracketed = host.find(':') != std::string::npos;
      url_ = fmt::format("{}://{}:{}", tls ? "https" : "http", bracketed ? '[' + host + ']' : host,
                         bound.port());
    });
    settings.request_handler(
        [loop = loop_, tls, handler = std::move(handler)](restinio::request_handle_t request) {
          handler(std::make_shared<RestinioExchange>(std::move(request), loop, tls));
          return restinio::request_accepted();
        });
    return settings;
  }

  /// Shared with the exchanges, which actors may hold after the listener has gone.
  std::shared_ptr<AsioThread> loop_ = std::make_shared<AsioThread>();
  int socket_ = -1;
  std::string url_;
  restinio::http_server_t<Traits> server_;
  std::thread thread_;
};

}  // namespace helix::server
