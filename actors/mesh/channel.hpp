#pragma once

#include "actors/mesh/certificate.hpp"

namespace helix::actors {

/// What one node sends another.
struct Frame {
  enum class Kind : char { hello = 'H', call = 'C', answer = 'A' };
  Kind kind = Kind::hello;
  std::uint64_t number = 0;  ///< of a call, and of its answer
  std::int32_t code = 0;     ///< of the error that `bytes` words; 0 for none
  std::string topic;
  std::string bytes;
};

/// One end of a connection between two nodes: mutual TLS, and frames within it. It touches no socket. Only
/// the holder of the key of `other()` can have sent the frames that it gives.
class Channel {
 public:
  Channel(const TlsContext& context, bool is_caller);

  /// Takes bytes from the network, and gives the frames that they complete. If it throws, the channel is of
  /// no more use.
  std::vector<Frame> receive(std::string_view bytes);
  /// Only once `other()` is known.
  void send(const Frame& frame);
  /// The bytes that are now due to the network.
  std::string take_output();

  /// The other node, from the end of the handshake on.
  const std::optional<Certified>& other() const { return other_; }

 private:
  void decrypt();
  std::optional<Frame> cut_frame(std::string_view& rest) const;

  std::unique_ptr<SSL, void (*)(SSL*)> session_;
  std::optional<Certified> other_;
  std::string unread_;
};

}  // namespace helix::actors
