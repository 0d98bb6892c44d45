#include "protocol/server/connections.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>

#include "protocol/base/error.hpp"

namespace helix::server {
namespace {

/// A client that has just connected, or been answered, is given this long to send a request.
constexpr auto kShortestIdle = std::chrono::seconds(2);

/// The kernel gives no two sockets the same one. 0 for what is no socket.
std::uint64_t cookie_of(int socket) {
  std::uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  ::getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &size);
  return cookie;
}

}  // namespace

bool Connections::Entry::is_open() const { return cookie != 0 && cookie_of(socket) == cookie; }

Connections::Connections(std::size_t capacity)
    : capacity_(capacity), poller_(::epoll_create1(EPOLL_CLOEXEC)) {
  if (poller_.get() < 0) fail(ErrorKind::internal, "too many files are open");
}

bool Connections::make_room() {
  std::unique_lock lock(mutex_);
  if (entries_.size() < capacity_) return true;
  if (idle_.empty()) return false;
  const Id id = idle_.front();
  const Entry& oldest = entries_.at(id);
  if (Clock::now() - oldest.idle_since < kShortestIdle) return false;
  // Its reader then finds the end of the stream, and closes it.
  if (oldest.is_open()) ::shutdown(oldest.socket, SHUT_RDWR);
  lock.unlock();
  remove(id);
  return true;
}

bool Connections::is_crowded() const {
  const std::lock_guard lock(mutex_);
  return entries_.size() > capacity_ - capacity_ / 8;
}

Connections::Token Connections::add(Id id, int socket, const void* object) {
  const std::lock_guard lock(mutex_);
  entries_[id] = {.socket = socket,
                  .cookie = cookie_of(socket),
                  .object = object,
                  .place = idle_.insert(idle_.end(), id),
                  .idle_since = Clock::now()};
  by_object_[object] = id;
  return {nullptr, [self = shared_from_this(), id](void*) { self->remove(id); }};
}

void Connections::remove(Id id) {
  decltype(entries_)::node_type gone;  // its callback is destroyed outside the lock
  const std::lock_guard lock(mutex_);
  gone = entries_.extract(id);
  if (!gone) return;
  const Entry& entry = gone.mapped();
  (entry.requests > 0 ? busy_ : idle_).erase(entry.place);
  by_object_.erase(entry.object);
  body_bytes_ -= entry.body_bytes;
}

void Connections::note_activity(Entry& entry, std::list<Id>& from) {
  idle_.splice(idle_.end(), from, entry.place);
  entry.idle_since = Clock::now();
}

bool Connections::take_body(const void* parser, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto after = by_object_.upper_bound(parser);
  if (after == by_object_.begin()) return false;
  Entry& entry = entries_.at(std::prev(after)->second);
  if (entry.requests == 0) note_activity(entry, idle_);
  if (entry.body_refused || body_bytes_ + bytes > kMaxBodiesBytes) {
    body_bytes_ -= std::exchange(entry.body_bytes, 0);
    entry.body_refused = true;
    return false;
  }
  entry.body_bytes += bytes;
  body_bytes_ += bytes;
  return true;
}

Connections::Request Connections::begin_request(Id id) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return {};
  Entry& entry = found->second;
  if (entry.requests++ == 0) busy_.splice(busy_.end(), idle_, entry.place);
  entry.on_hang_up = {};
  const auto end = [self = shared_from_this(), id, bytes = std::exchange(entry.body_bytes, 0)](void*) {
    self->end_request(id, bytes);
  };
  return {Token(nullptr, end), std::exchange(entry.body_refused, false)};
}

void Connections::end_request(Id id, std::size_t body_bytes) {
  const std::lock_guard lock(mutex_);
  body_bytes_ -= body_bytes;
  const auto found = entries_.find(id);
  if (found != entries_.end() && --found->second.requests == 0) note_activity(found->second, busy_);
}

void Connections::on_hang_up(Id id, std::function<void()> heard) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || !found->second.is_open()) return;
  found->second.on_hang_up = std::move(heard);
  // It may be there from an earlier stream. It goes by itself when the socket is closed.
  epoll_event event{.events = EPOLLRDHUP | EPOLLONESHOT, .data = {.u64 = id}};
  ::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, found->second.socket, &event);
}

void Connections::report_hang_ups() {
  std::array<epoll_event, 256> events{};
  const int count = ::epoll_wait(poller_.get(), events.data(), events.size(), 0);
  for (int at = 0; at < count; ++at) {
    std::unique_lock lock(mutex_);
    const auto found = entries_.find(Id{events[at].data.u64});
    if (found == entries_.end() || !found->second.on_hang_up) continue;
    const auto heard = std::exchange(found->second.on_hang_up, {});
    lock.unlock();
    heard();
  }
}

}  // namespace helix::server
