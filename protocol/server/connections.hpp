#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "protocol/base/file.hpp"

namespace helix::server {

/// A listener's open connections: how many there are, which can be closed to make room, how much of their
/// requests' bodies is in memory, and whose client has hung up. It is for the server's thread, but the
/// tokens that it gives may be dropped on any.
class Connections : public std::enable_shared_from_this<Connections> {
 public:
  using Id = std::uint64_t;
  using Token = std::shared_ptr<void>;

  /// All large bodies together, from when they begin to arrive until they have been answered.
  static constexpr std::size_t kMaxBodiesBytes = 256 << 20;

  explicit Connections(std::size_t capacity);

  /// Whether another may be accepted. If there is no room, it closes the one that has been idle longest.
  bool make_room();
  /// Connections should then not be kept alive.
  bool is_crowded() const;

  /// The connection counts until the token is dropped. `object` is the address of what serves it, and holds
  /// its parser.
  Token add(Id id, int socket, const void* object);

  /// Counts more of a large body. False, from then on, if there is no room for it.
  bool take_body(const void* parser, std::size_t bytes);

  struct Request {
    Token token;  ///< until it is dropped, the connection is not idle and the body counts
    bool body_refused = false;
  };
  Request begin_request(Id id);

  /// `heard` is called by `report_hang_ups` if the client closes its side before the next request.
  void on_hang_up(Id id, std::function<void()> heard);
  /// Readable while there is a hang-up to report.
  int hang_up_descriptor() const { return poller_.get(); }
  void report_hang_ups();

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    int socket = -1;
    std::uint64_t cookie = 0;  ///< tells the socket from a later one with its number
    const void* object = nullptr;
    int requests = 0;
    std::list<Id>::iterator place;  ///< in `idle_` while there are no requests, else in `busy_`
    Clock::time_point idle_since;
    std::size_t body_bytes = 0;
    bool body_refused = false;
    std::function<void()> on_hang_up;

    bool is_open() const;
  };

  void note_activity(Entry& entry, std::list<Id>& from);
  void end_request(Id id, std::size_t body_bytes);
  void remove(Id id);

  const std::size_t capacity_;
  const Descriptor poller_;
  mutable std::mutex mutex_;
  std::unordered_map<Id, Entry> entries_;
  std::map<const void*, Id> by_object_;
  std::list<Id> idle_;  ///< the longest idle first
  std::list<Id> busy_;
  std::size_t body_bytes_ = 0;
};

}  // namespace helix::server
