#pragma once

#include <functional>
#include <memory>

#include "protocol/base/error.hpp"

namespace helix {

/// Receives the outcome of work that finishes later. It is called at most once, on any thread and
/// perhaps before the call that started the work returns. It must not block.
template <class T = Unit>
using Done = std::function<void(Result<T>)>;

/// Asks work in progress to stop. It may be empty, and may be called from any thread, even after the
/// work has finished. The work's `Done` may or may not be called afterwards.
using Cancel = std::function<void()>;

/// Calls `then` when the last copy of the token that it returns has gone. Give one to each of several
/// callbacks, to learn when all are done.
inline std::shared_ptr<void> when_released(std::function<void()> then) {
  return {nullptr, [then = std::move(then)](void*) { then(); }};
}

}  // namespace helix
