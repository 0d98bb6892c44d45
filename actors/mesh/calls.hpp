#pragma once

/// Calls between nodes whose requests and replies are records. A request names its `kTopic` and its `Reply`.
/// As with `Mesh`, every `Done` here is called in the mesh's actor.

#include <map>

#include "protocol/base/workers.hpp"
#include "protocol/messages/mesh.hpp"

namespace helix::actors {

/// `done` hears the reply, the service's error or the loss of the link.
template <class Request>
void call_node(Mesh& mesh, const std::string& node, const Request& request,
               Done<typename Request::Reply> done) {
  mesh.call(
      node, Request::kTopic, to_json(request).text(), [done = std::move(done)](Result<std::string> answer) {
        done(try_result([&] { return from_json<typename Request::Reply>(JsonDoc::parse(answer.value())); }));
      });
}

template <class Request>
void tell_node(
    Mesh& mesh, const std::string& node, const Request& request,
    Done<std::string> done = [](const Result<std::string>&) {}) {
  mesh.call(node, Request::kTopic, to_json(request).text(), std::move(done));
}

/// Serves requests with `service(from, request, Done<Request::Reply>)`, which must not block.
template <class Request>
void serve_call(Mesh& mesh, auto service) {
  using Reply = typename Request::Reply;
  mesh.serve(std::string(Request::kTopic),
             [service](const std::string& from, const std::string& request, Done<std::string> reply) {
               service(from, from_json<Request>(JsonDoc::parse(request)),
                       Done<Reply>([reply = std::move(reply)](const Result<Reply>& outcome) {
                         reply(try_result([&] { return to_json(outcome.value()).text(); }));
                       }));
             });
}

/// Serves requests with `work(from, request)`, which one of `workers` does. It may block, but on no node.
template <class Request>
void serve_in(auto& workers, Mesh& mesh, auto work) {
  mesh.serve(std::string(Request::kTopic),
             [&workers, work](const std::string& from, std::string request, Done<std::string> reply) {
               workers.post([work, from, request = std::move(request), reply = std::move(reply)] {
                 reply(try_result([&] {
                   return to_json(work(from, from_json<Request>(JsonDoc::parse(request)))).text();
                 }));
               });
             });
}

/// One request to several replicas, of which this node is one.
struct MajorityCall {
  std::string_view topic;
  std::string request;
  /// More than half of these must answer. This node counts as one that has, and is not asked.
  std::vector<std::string> voters;
  /// A voter that is not among these counts as one that failed. Others may be, to keep them up to date.
  std::vector<std::string> asked;
  /// Wait for all who were asked, although the outcome is certain.
  bool hears_all = false;
  /// Hears of each node that fails, even after the outcome. It may be empty.
  std::function<void(const std::string& node)> on_failure;
  /// Tell of a certain failure while calls are still open. One who then asks again would pile them up.
  bool fails_early = true;
};

struct MajorityOutcome {
  bool reached = false;
  std::map<std::string, std::string> answers;  ///< by node, so far
  std::string failed_node;                     ///< the last that failed, if any did
  std::string problem;                         ///< and its error
};

/// `done` is given no error. If nobody is to be asked, it is called at once.
void ask_majority(Mesh& mesh, MajorityCall call, Done<MajorityOutcome> done);

}  // namespace helix::actors
