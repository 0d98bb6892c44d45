#pragma once

/// `Listener` and `Exchange` over RESTinio, for either kind of socket. It is slow to compile, so each kind
/// has a source file of its own.

#include <netinet/tcp.h>

#include <restinio/all.hpp>

#include "protocol/base/address.hpp"
#include "protocol/base/descriptors.hpp"
#include "protocol/server/connections.hpp"
#include "protocol/server/listener.hpp"

namespace helix::server {

/// Marks our servers, to give them the parser below.
struct BoundedBodies : restinio::default_http_methods_t {};

template <class Base>
struct ListenerTraits : Base {
  using http_methods_mapper_t = BoundedBodies;
};

/// Those of the listener that this thread serves, for the parser's callbacks, which are plain functions.
inline thread_local Connections* served_connections = nullptr;

/// Answers a request for whose body there was no room.
void refuse_body(Exchange& exchange);

std::unique_ptr<Listener> bind_tls(const HostPort& address, const Endpoint& endpoint,
                                   Listener::Handler handler);

}  // namespace helix::server

/// A connection keeps one of these for as long as it lives.
template <class Base>
struct restinio::connection_count_limit_types<helix::server::ListenerTraits<Base>> {
  using limiter_t = connection_count_limits::noop_connection_count_limiter_t;
  using lifetime_monitor_t = std::shared_ptr<helix::server::Connections::Token>;
};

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
    constexpr std::size_t kUncountedBodyBytes = 64 << 10;
    if (body.size() > kMaxBodyBytes) return 0;
    body.append(bytes, size);
    if (body.size() > kUncountedBodyBytes && !helix::server::served_connections->take_body(parser, size))
      std::string().swap(body);
    return 0;
  };
  settings.on_chunk_header = nullptr;
  return settings;
}

namespace helix::server {

template <class Output>
class RestinioStream final : public BodyStream {
 public:
  RestinioStream(restinio::response_builder_t<Output> response, std::shared_ptr<void> kept)
      : response_(std::move(response)), kept_(std::move(kept)) {}

  void write(std::string bytes, Done<> written) override {
    append(std::move(bytes));
    response_.flush([written = std::move(written)](const std::error_code& error) {
      written(error ? Result<>(Error(ErrorKind::internal, error.message())) : Unit{});
    });
  }

  void finish(std::string last_bytes) override {
    append(std::move(last_bytes));
    response_.done([kept = std::move(kept_)](const std::error_code&) {});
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
  std::shared_ptr<void> kept_;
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
  RestinioExchange(restinio::request_handle_t request, std::shared_ptr<ServerThread> thread,
                   std::shared_ptr<Connections> connections, bool tls)
      : thread_(std::move(thread)),
        connections_(std::move(connections)),
        request_(std::move(request)),
        tls_(tls) {}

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
    if (body_size() > kMaxBodyBytes || connections_->is_crowded()) response.connection_close();
    response.set_body(std::move(body)).done([kept = kept()](const std::error_code&) {});
  }

  std::shared_ptr<BodyStream> stream(const Headers& headers, std::optional<std::size_t> length) override {
    using restinio::chunked_output_t;
    using restinio::user_controlled_output_t;
    if (!length)
      return std::make_shared<RestinioStream<chunked_output_t>>(begin<chunked_output_t>(200, headers),
                                                                kept());
    auto response = begin<user_controlled_output_t>(200, headers);
    response.set_content_length(*length);
    return std::make_shared<RestinioStream<user_controlled_output_t>>(std::move(response), kept());
  }

  void on_hang_up(std::function<void()> heard) override {
    connections_->on_hang_up(request_->connection_id(), std::move(heard));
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
  std::shared_ptr<Connections> connections_;
  restinio::request_handle_t request_;
  bool tls_;
};

/// It accepts connections itself and gives them to RESTinio, whose own acceptor stops for good at its first
/// error, such as a shortage of descriptors.
template <class Base>
class RestinioListener final : public Listener {
 public:
  using Traits = ListenerTraits<Base>;
  using Socket = typename Traits::stream_socket_t;
  using SocketMaker = std::function<Socket(asio::io_context&)>;

  RestinioListener(const HostPort& address, const Endpoint& endpoint, Handler handler,
                   SocketMaker make_socket)
      : make_socket_(std::move(make_socket)),
        factory_(make_factory(std::move(handler), !endpoint.tls_certificate.empty())) {
    try {
      listen(address, endpoint);
    } catch (const std::system_error& error) {
      fail(ErrorKind::invalid_params, "cannot listen on {}:{}: {}", address.host, address.port,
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
    await_client();
    await_hang_up();
    thread_ = std::thread([this] {
      pthread_setname_np(pthread_self(), "helix-http");
      served_connections = connections_.get();
      loop_->io.run();
    });
  }

 private:
  using Factory = restinio::impl::connection_factory_t<Traits>;

  Factory make_factory(Handler handler, bool tls) {
    using std::chrono::minutes;
    restinio::server_settings_t<Traits> settings;
    settings.socket_options_setter([](auto& options) { options.set_option(asio::ip::tcp::no_delay(true)); });
    settings.buffer_size(16 << 10);
    settings.read_next_http_message_timelimit(minutes(5)).write_http_response_timelimit(minutes(5));
    settings.handle_request_timeout(minutes(60));  // an erasure rewrites the whole store
    settings.request_handler([loop = loop_, connections = connections_, tls,
                              handler = std::move(handler)](restinio::request_handle_t request) {
      auto [token, body_refused] = connections->begin_request(request->connection_id());
      const auto exchange = std::make_shared<RestinioExchange>(std::move(request), loop, connections, tls);
      exchange->keep(std::move(token));
      body_refused ? refuse_body(*exchange) : handler(exchange);
      return restinio::request_accepted();
    });
    auto options = settings.socket_options_setter();
    const auto timers = settings.timer_factory()->create(loop_->io);
    return {std::make_shared<restinio::impl::connection_settings_t<Traits>>(
                std::move(settings), restinio::impl::create_parser_settings<BoundedBodies>(), timers),
            std::move(options)};
  }

  void listen(const HostPort& address, const Endpoint& endpoint) {
    const asio::ip::tcp::endpoint wanted(asio::ip::make_address(address.host), address.port);
    if (endpoint.socket >= 0) {
      acceptor_.assign(wanted.protocol(), dup(endpoint.socket));
    } else {
      acceptor_.open(wanted.protocol());
      acceptor_.set_option(asio::socket_base::reuse_address(true));
      acceptor_.bind(wanted);
    }
    acceptor_.listen();
    acceptor_.non_blocking(true);
    socket_ = acceptor_.native_handle();
    // No child process may keep the port.
    fcntl(socket_, F_SETFD, FD_CLOEXEC);
    // Connections inherit it. Otherwise the kernel holds megabytes for each client that does not read.
    constexpr int kMaxUnsentBytes = 256 << 10;
    setsockopt(socket_, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMaxUnsentBytes, sizeof kMaxUnsentBytes);
    const auto bound = acceptor_.local_endpoint();
    const std::string host = bound.address().is_unspecified() ? "127.0.0.1" : bound.address().to_string();
    const bool bracketed = host.find(':') != std::string::npos;
    url_ = fmt::format("{}://{}:{}", endpoint.tls_certificate.empty() ? "http" : "https",
                       bracketed ? '[' + host + ']' : host, bound.port());
  }

  void await_client() {
    acceptor_.async_wait(asio::socket_base::wait_read, [this](const std::error_code& error) {
      if (error == asio::error::operation_aborted) return;
      const auto accepted = try_result([this] { return connections_->make_room() && accept_client(); });
      if (accepted.ok() && accepted.value()) return await_client();
      // Meanwhile clients wait in the kernel's queue.
      constexpr Millis kRetryPause{10};
      loop_->after(kRetryPause, [this] { await_client(); });
    });
  }

  bool accept_client() {
    Socket socket = make_socket_(loop_->io);
    restinio::endpoint_t peer;
    std::error_code error;
    acceptor_.accept(socket.lowest_layer(), peer, error);
    if (error) return error == asio::error::would_block;
    const int descriptor = socket.lowest_layer().native_handle();
    const auto token = std::make_shared<Connections::Token>();
    const auto connection = factory_.create_new_connection(std::move(socket), peer, token);
    *token = connections_->add(connection->connection_id(), descriptor, connection.get());
    connection->init();
    return true;
  }

  void await_hang_up() {
    hang_ups_.async_wait(asio::posix::descriptor_base::wait_read, [this](const std::error_code& error) {
      if (error) return;
      connections_->report_hang_ups();
      await_hang_up();
    });
  }

  /// Shared with the exchanges, which actors may hold after the listener has gone.
  std::shared_ptr<AsioThread> loop_ = std::make_shared<AsioThread>();
  std::shared_ptr<Connections> connections_ = std::make_shared<Connections>(descriptor_budget().connections);
  SocketMaker make_socket_;
  Factory factory_;
  asio::ip::tcp::acceptor acceptor_{loop_->io};
  asio::posix::stream_descriptor hang_ups_{loop_->io,
                                           fcntl(connections_->hang_up_descriptor(), F_DUPFD_CLOEXEC, 0)};
  int socket_ = -1;
  std::string url_;
  std::thread thread_;
};

}  // namespace helix::server
