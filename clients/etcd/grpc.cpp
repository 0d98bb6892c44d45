#include "clients/etcd/grpc.hpp"

#include <arpa/inet.h>
#include <nghttp2/nghttp2.h>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

/// A byte that says whether the message is compressed, and its length.
constexpr std::size_t kGrpcPrefixBytes = 5;

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

ErrorKind code_of_status(std::string_view status) {
  constexpr std::string_view kPermissionDenied = "7";
  constexpr std::string_view kOutOfRange = "11";
  return status == kPermissionDenied ? ErrorKind::authz_denied
         : status == kOutOfRange     ? ErrorKind::not_found
                                     : ErrorKind::internal;
}

nghttp2_nv header_of(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

}  // namespace

/// It uses nghttp2 directly. libcurl 7.88 cannot reuse such a connection, and stalls on long answers.
class GrpcChannel::Connection {
 public:
  Connection(const std::string& url, const TlsFiles& tls, Millis timeout)
      : socket_(url, tls, timeout),
        scheme_(url.substr(0, url.find(':'))),
        authority_(url.substr(url.rfind('/') + 1)) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session* session = nullptr;
    nghttp2_session_client_new(&session, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    session_.reset(session);
    const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, NGHTTP2_MAX_WINDOW_SIZE};
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &window, 1);
    nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, NGHTTP2_MAX_WINDOW_SIZE);
  }

  /// The message, or the server's error. If it throws, the connection is of no more use.
  Result<std::string> call(std::string_view method, std::string_view body, Millis timeout,
                           std::string_view flag) {
    socket_.set_timeout(timeout);
    call_ = {.unsent = body};
    const std::string path = '/' + std::string(method);
    std::vector headers{header_of(":method", "POST"),
                        header_of(":scheme", scheme_),
                        header_of(":authority", authority_),
                        header_of(":path", path),
                        header_of("content-type", "application/grpc"),
                        header_of("te", "trailers")};
    if (!flag.empty()) headers.push_back(header_of(flag, "true"));
    const nghttp2_data_provider source{{}, give_body};
    require(nghttp2_submit_request(session_.get(), nullptr, headers.data(), headers.size(), &source,
                                   nullptr) > 0);
    for (flush(); !call_.closed; flush()) {
      const std::string_view bytes = socket_.read(buffer_);
      require(nghttp2_session_mem_recv(session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                       bytes.size()) >= 0);
    }
    require(!call_.status.empty());
    if (call_.status != "0") return Error(code_of_status(call_.status), one_line(call_.message));
    return std::move(call_.answer.erase(0, kGrpcPrefixBytes));
  }

 private:
  struct Call {
    std::string_view unsent;
    std::string answer;
    std::string status;
    std::string message;
    bool closed = false;
  };

  static Call& call_of(void* connection) { return static_cast<Connection*>(connection)->call_; }
  static void require(bool holds) {
    if (!holds) fail(ErrorKind::internal, "it does not answer in gRPC");
  }

  void flush() {
    std::string frames;
    const std::uint8_t* bytes = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_.get(), &bytes)) > 0;)
      frames += text_of(bytes, static_cast<std::size_t>(size));
    socket_.write(frames);
  }

  static ssize_t give_body(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint8_t* bytes,
                           std::size_t room, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                           void* self) {
    std::string_view& unsent = call_of(self).unsent;
    const std::size_t count = unsent.copy(reinterpret_cast<char*>(bytes), room);
    unsent.remove_prefix(count);
    if (unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(count);
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t size,
                       std::uint8_t /*flags*/, void* self) {
    if (text_of(name, name_size) == "grpc-status") call_of(self).status = text_of(value, size);
    if (text_of(name, name_size) == "grpc-message") call_of(self).message = text_of(value, size);
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t /*stream*/,
                     const std::uint8_t* bytes, std::size_t size, void* self) {
    call_of(self).answer += text_of(bytes, size);
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint32_t /*error*/,
                      void* self) {
    call_of(self).closed = true;
    return 0;
  }

  Http2Socket socket_;
  const std::string scheme_;
  const std::string authority_;
  std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session_{nullptr, nghttp2_session_del};
  std::array<char, 64 << 10> buffer_{};
  Call call_;
};

GrpcChannel::GrpcChannel(std::string url, TlsFiles tls)
    : url_(url.erase(url.find_last_not_of('/') + 1)), tls_(std::move(tls)) {}

GrpcChannel::~GrpcChannel() = default;

std::string GrpcChannel::call(std::string_view method, std::string_view request, Millis timeout,
                              std::string_view flag) {
  const std::uint32_t length = htonl(request.size());
  std::string body(1, '\0');
  body.append(reinterpret_cast<const char*>(&length), sizeof length).append(request);
  for (;;) {
    std::unique_lock lock(mutex_);
    const bool is_new = idle_.empty();
    std::unique_ptr<Connection> connection = is_new ? nullptr : std::move(idle_.back());
    if (!is_new) idle_.pop_back();
    lock.unlock();

    auto answer = try_result([&] {
      if (is_new) connection = std::make_unique<Connection>(url_, tls_, timeout);
      return connection->call(method, body, timeout, flag);
    });
    lock.lock();
    if (answer.ok()) {
      idle_.push_back(std::move(connection));
      return std::move(answer.value().value());
    }
    // Whatever ended this connection has ended the others too. If that was a restart, a new one will do.
    idle_.clear();
    if (is_new || answer.error().name() == kNoAnswer) throw Error(answer.error());
  }
}

}  // namespace helix::clients
