#pragma once

#include "node/api/methods.hpp"

namespace helix::node {

/// Gives each call of a method a thread, so that short calls never wait for long ones and keys share both
/// kinds fairly. Every call starts as a short one. A read that turns out to be long is dropped, and done
/// again on threads that are kept for long reads. Any thread may call.
class Dispatcher {
 public:
  Dispatcher(const MethodTable& methods, const storage::Journal& journal, const WallClock& clock,
             const WorkLane& readers, Workers& workers, Workers& background);

  void call(const MethodRow& method, Request request);

 private:
  void handle(const MethodRow& method, Request& request, bool must_be_short);
  void post(const WorkLane& lane, const std::string& holder, const MethodRow& method, Request request,
            bool must_be_short);

  const MethodTable& methods_;
  const storage::Journal& journal_;
  const WallClock& clock_;
  const WorkLane& readers_;
  WorkLane long_reads_;
  WorkLane short_calls_;
};

}  // namespace helix::node
