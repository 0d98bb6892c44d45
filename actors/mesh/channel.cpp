#include "actors/mesh/channel.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>

namespace helix::actors {
namespace {

/// Far above a forwarded request, which is the longest that travels in one piece.
constexpr std::uint64_t kMaxFrameBytes = 512 << 20;

/// Every version must begin a hello so, or nodes could not tell each other that their versions differ.
struct FrameHeader {
  Frame::Kind kind;
  char unused;
  std::uint16_t topic_bytes;
  std::int32_t code;
  std::uint64_t number;
  std::uint64_t bytes;
};

}  // namespace

Channel::Channel(const TlsContext& context, bool is_caller) : session_(SSL_new(context.get()), SSL_free) {
  SSL_set_bio(session_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  is_caller ? SSL_set_connect_state(session_.get()) : SSL_set_accept_state(session_.get());
  decrypt();  // a caller speaks first
}

void Channel::decrypt() {
  ERR_clear_error();
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (std::size_t count = 0; SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &count) == 1;)
    unread_.append(buffer.data(), count);
  if (SSL_get_error(session_.get(), 0) != SSL_ERROR_WANT_READ) {
    ERR_clear_error();
    fail(ErrorKind::authn_failed, "the TLS connection failed");
  }
  if (!other_ && SSL_is_init_finished(session_.get()) == 1)
    other_ = certified_by(*SSL_get0_peer_certificate(session_.get()));
}

std::vector<Frame> Channel::receive(std::string_view bytes) {
  BIO_write(SSL_get_rbio(session_.get()), bytes.data(), static_cast<int>(bytes.size()));
  decrypt();
  std::vector<Frame> frames;
  std::string_view rest = unread_;
  while (auto frame = cut_frame(rest)) frames.push_back(std::move(*frame));
  if (!frames.empty()) unread_ = std::string(rest);
  return frames;
}

std::optional<Frame> Channel::cut_frame(std::string_view& rest) const {
  using enum Frame::Kind;
  FrameHeader header{};
  if (rest.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest.data(), sizeof header);
  if (header.kind != hello && header.kind != call && header.kind != answer)
    fail(ErrorKind::version_mismatch, "{} runs Helix 0.2.0, and only equal versions are linked",
         other_->name);
  if (header.bytes > kMaxFrameBytes)
    fail(ErrorKind::ceiling_exceeded, "{} sent a message of {} bytes", other_->name, header.bytes);
  const std::string_view body = rest.substr(sizeof header);
  if (body.size() < header.topic_bytes + header.bytes) return std::nullopt;
  rest = body.substr(header.topic_bytes + header.bytes);
  return Frame{header.kind, header.number, header.code, std::string(body.substr(0, header.topic_bytes)),
               std::string(body.substr(header.topic_bytes, header.bytes))};
}

void Channel::send(const Frame& frame) {
  const FrameHeader header{
      frame.kind,        0, static_cast<std::uint16_t>(frame.topic.size()), frame.code, frame.number,
      frame.bytes.size()};
  const std::string plain =
      std::string(reinterpret_cast<const char*>(&header), sizeof header) + frame.topic + frame.bytes;
  std::size_t written = 0;
  // It fails only on a session that has ended, which `receive` reports.
  SSL_write_ex(session_.get(), plain.data(), plain.size(), &written);
}

std::string Channel::take_output() {
  BIO* output = SSL_get_wbio(session_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  if (!bytes.empty()) BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

}  // namespace helix::actors
