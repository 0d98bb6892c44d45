#include "actors/agent/delta_buffer.hpp"

#include "actors/journal/secrets.hpp"
#include "clients/http/loop.hpp"
#include "protocol/events/agent.hpp"

namespace helix::actors {

void DeltaBuffer::add(std::string_view text) {
  constexpr Millis kDeltaInterval{100};
  {
    const std::lock_guard lock(mutex_);
    unshown_ += text;
    if (std::exchange(flush_due_, true)) return;
  }
  services_.loop->after(kDeltaInterval, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->post_([self](RunCore& run) { self->flush(run, false); });
  });
}

void DeltaBuffer::close(RunCore& run, bool reply_is_whole) {
  if (shown_ && reply_is_whole) flush(run, true);
  closed_ = true;
}

void DeltaBuffer::flush(RunCore& run, bool last) {
  if (closed_ || !run.record().is_live()) return;
  std::unique_lock lock(mutex_);
  flush_due_ = false;
  // A secret that is split between two deltas would be masked in neither.
  const std::string& tree = run.record().root_agent_id;
  std::string text = services_.secrets->mask(unshown_, tree);
  const std::size_t settled = last ? text.size() : services_.secrets->settled_bytes(text, tree);
  unshown_ = text.substr(settled);
  lock.unlock();
  text.resize(settled);
  if (text.empty()) return;
  shown_ = true;
  run.emit(ModelDelta{tick_, attempt_, std::move(text)});
}

}  // namespace helix::actors
