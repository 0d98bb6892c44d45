#include "clients/etcd/socket.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "clients/http/address.hpp"
#include "protocol/base/error.hpp"

namespace helix::clients {
namespace {

void limit_waits(const Descriptor& socket, Millis timeout) {
  const timeval time{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket.get(), SOL_SOCKET, option, &time, sizeof time);
}

BIO* new_tls_client(const std::string& host, const TlsFiles& files) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const bool loaded =
      files.authority.empty()
          ? SSL_CTX_set_default_verify_paths(tls.get()) == 1
          : SSL_CTX_load_verify_file(tls.get(), files.authority.c_str()) == 1 &&
                SSL_CTX_use_certificate_chain_file(tls.get(), files.certificate.c_str()) == 1 &&
                SSL_CTX_use_PrivateKey_file(tls.get(), files.key.c_str(), SSL_FILETYPE_PEM) == 1;
  if (!loaded)
    fail(ErrorKind::internal, "cannot use {}, {} and {}", files.authority, files.certificate, files.key);
  SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  constexpr std::array<unsigned char, 3> kHttp2{2, 'h', '2'};
  SSL_CTX_set_alpn_protos(tls.get(), kHttp2.data(), kHttp2.size());
  BIO* filter = BIO_new_ssl(tls.get(), 1);
  SSL* session = nullptr;
  BIO_get_ssl(filter, &session);
  SSL_set1_host(session, host.c_str());
  SSL_set_tlsext_host_name(session, host.c_str());
  return filter;
}

}  // namespace

Descriptor connect_within(Millis timeout, const std::string& host, int port) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found))
    fail(ErrorKind::internal, "{}", gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> kept(found, freeaddrinfo);
  int error = 0;
  for (; found != nullptr; found = found->ai_next) {
    Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    limit_waits(socket, timeout);
    if (connect(socket.get(), found->ai_addr, found->ai_addrlen) == 0) return socket;
    error = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  fail(ErrorKind::internal, "{}", std::generic_category().message(error));
}

Http2Socket::Http2Socket(const std::string& url, const TlsFiles& tls, Millis timeout)
    : stream_(nullptr, BIO_free_all) {
  const auto origin = origin_of(url);
  if (!origin) fail(ErrorKind::internal, "it is not a well-formed URL");
  socket_ = connect_within(timeout, origin->host, std::stoi(origin->port));
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  BIO* filter = origin->scheme == "https" ? new_tls_client(origin->host, tls) : nullptr;
  stream_.reset(BIO_push(filter, BIO_new_socket(socket_.get(), BIO_NOCLOSE)));
}

void Http2Socket::set_timeout(Millis timeout) {
  if (std::exchange(timeout_, timeout) != timeout) limit_waits(socket_, timeout);
}

void Http2Socket::write(std::string_view bytes) {
  ERR_clear_error();
  for (std::size_t count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    if (BIO_write_ex(stream_.get(), bytes.data(), bytes.size(), &count) != 1) give_up();
  }
}

std::string_view Http2Socket::read(std::span<char> buffer) {
  std::size_t count = 0;
  if (BIO_read_ex(stream_.get(), buffer.data(), buffer.size(), &count) != 1) give_up();
  return {buffer.data(), count};
}

void Http2Socket::give_up() const {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  if (BIO_should_retry(stream_.get())) throw Error(ErrorKind::internal, "it does not answer", kNoAnswer);
  fail(ErrorKind::internal, "{}", reason != nullptr ? reason : "it closed the connection");
}

}  // namespace helix::clients
