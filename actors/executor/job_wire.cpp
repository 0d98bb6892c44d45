/// How jobs and their replies are written between nodes.

#include "actors/executor/executor_host.hpp"

#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kWorkTopic = "mission.work";

template <class... Kinds>
Job read_job(std::string_view name, JsonView fields, std::variant<Kinds...>* /*tag*/) {
  Job job;
  if (((name == Kinds::kName && (job.template emplace<Kinds>(from_json<Kinds>(fields)), true)) || ...))
    return job;
  fail(ErrorKind::method_not_found, "an executor has no job named {}", one_line(name));
}

/// The request always has refs, as one without them would be done with the grants that its sender names.
PerformJob read_request(const std::string& from, const JsonDoc& given) {
  const JsonView request = given["order"];
  return {from_json<ExecutorId>(given["seat"]),
          from,
          given["term"].integer(),
          {from_json<MissionContext>(request["site"]),
           read_job(request["name"].view(), request["job"], static_cast<Job*>(nullptr)),
           from_json<std::optional<Refs>>(request["refs"]).value_or(Refs())}};
}

std::string write_result(const JobResult& result) {
  const auto write = [&](const auto& reply) {
    return json_object("reply", reply, "to_keep", result.to_keep);
  };
  return std::visit(write, result.reply).take_text();
}

}  // namespace

void send_to_host(Mesh& mesh, const PerformJob& job, Done<JobResult> done) {
  JobReply (*read_reply)(JsonView) = nullptr;
  const auto write = [&]<class Kind>(const Kind& fields) {
    read_reply = [](JsonView reply) -> JobReply { return from_json<ReplyOf<Kind>>(reply); };
    return json_object("site", job.request.context, "name", Kind::kName, "job", fields, "refs",
                       job.request.refs);
  };
  const Json request =
      json_object("seat", job.executor, "term", job.term, "order", std::visit(write, job.request.job));
  mesh.call(job.executor.node, kWorkTopic, request.text(),
            [read_reply, done = std::move(done)](Result<std::string> answer) {
              done(try_result([&] {
                const JsonDoc given = JsonDoc::parse(answer.value());
                return JobResult{read_reply(given["reply"]),
                                 from_json<std::optional<Refs>>(given["to_keep"]).value_or(Refs())};
              }));
            });
}

void serve_jobs(Mesh& mesh, const ExecutorHost& host) {
  mesh.serve(std::string(kWorkTopic),
             [&host](const std::string& from, const std::string& request, Done<std::string> reply) {
               host.send(read_request(from, JsonDoc::parse(request)),
                         [reply = std::move(reply)](const Result<JobResult>& result) {
                           reply(try_result([&] { return write_result(result.value()); }));
                         });
             });
  mesh.serve(
      std::string(RecallExecutor::kTopic),
      [&host](const std::string& /*from*/, const std::string& request, const Done<std::string>& reply) {
        host.send(from_json<RecallExecutor>(JsonDoc::parse(request)));
        reply(std::string());
      });
  mesh.watch([&host](const Peer& peer, bool linked) { host.send(LinkChanged{peer, linked}); });
}

}  // namespace helix::actors
