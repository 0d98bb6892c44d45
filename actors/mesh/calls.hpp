#pragma once

/// Calls between nodes whose requests and replies are records. A request names its `kTopic` and its `Reply`.

#include "actors/system/worker_pool.hpp"
#include "protocol/messages/mesh.hpp"

namespace helix::actors {

/// Blocks, and throws the service's error or the loss of the link.
template <class Request>
typename Request::Reply ask_node(Mesh& mesh, const std::string& node, const Request& request) {
  return from_json<typename Request::Reply>(
      JsonDoc::parse(mesh.ask(node, Request::kTopic, to_json(request).text())));
}

template <class Request>
void tell_node(
    Mesh& mesh, const std::string& node, const Request& request,
    Done<std::string> done = [](const Result<std::string>&) {}) {
  mesh.call(node, Request::kTopic, to_json(request).text(), std::move(done));
}

/// Serves requests with `work(from, request)`, which runs in `pool` and may block.
template <class Request>
void serve_in(WorkerPool& pool, Mesh& mesh, auto work) {
  mesh.serve(std::string(Request::kTopic),
             [&pool, work](const std::string& from, std::string request, Done<std::string> reply) {
               pool.post([work, from, request = std::move(request), reply = std::move(reply)] {
                 reply(try_result([&] {
                   return to_json(work(from, from_json<Request>(JsonDoc::parse(request)))).text();
                 }));
               });
             });
}

}  // namespace helix::actors
