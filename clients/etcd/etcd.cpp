#include "clients/etcd/etcd.hpp"

#include <charconv>

#include "protocol/base/crypto.hpp"
#include "protocol/base/fields.hpp"

namespace helix::clients {
namespace {

/// Short enough for a lease to be renewed through another member when one freezes.
constexpr Millis kLeasePatience{500};
constexpr Millis kTransactionPatience{1000};
constexpr Millis kProbePatience{1500};
constexpr std::size_t kMaxEtcdAnswerBytes = 256 << 20;

/// The gateway writes 64-bit numbers as strings, and leaves out zeros.
std::int64_t etcd_number(JsonView value) {
  std::int64_t number = 0;
  std::from_chars(value.view().begin(), value.view().end(), number);
  return number;
}

std::string etcd_bytes(JsonView value) { return from_base64(value.view()).value(); }

std::vector<Json> etcd_requests(const std::vector<Etcd::Operation>& operations) {
  using enum Etcd::Operation::Kind;
  std::vector<Json> requests;
  for (const auto& [kind, key, end, value, lease] : operations) {
    requests.push_back(
        kind == put ? json_object("request_put", json_object("key", to_base64(key), "value", to_base64(value),
                                                             "lease", std::to_string(lease)))
                    : json_object(kind == get ? "request_range" : "request_delete_range",
                                  json_object("key", to_base64(key), "range_end", to_base64(end))));
  }
  return requests;
}

}  // namespace

Etcd::Etcd(HttpLoop& loop, std::vector<std::string> urls, HttpRequest access)
    : loop_(loop), urls_(std::move(urls)), access_(std::move(access)) {}

HttpRequest Etcd::request_to(const std::string& url, std::string_view path, const Json& body,
                             Millis patience) const {
  HttpRequest request = access_;
  request.method = "POST";
  request.url = fmt::format("{}/v3/{}", url.substr(0, url.find_last_not_of('/') + 1), path);
  // A member that is cut off then refuses at once.
  request.headers = {{"Grpc-Metadata-Hasleader", "true"}};
  request.body = body.text();
  request.idle_timeout = patience;
  request.max_body_bytes = kMaxEtcdAnswerBytes;
  return request;
}

JsonDoc Etcd::post(std::string_view path, const Json& body, Millis patience) {
  std::size_t member = member_;
  const HttpResponse response = loop_.fetch(request_to(urls_[member], path, body, patience));
  const JsonDoc answer = response.json();
  const JsonView header = answer["result"].exists() ? answer["result"]["header"] : answer["header"];
  if (!response.ok() || !header.exists()) {
    member_.compare_exchange_strong(member, (member + 1) % urls_.size());
    const JsonView said = answer["error"].is_object() ? answer["error"]["message"] : answer["message"];
    fail(Code::internal, "etcd: {}", said.is_string() ? said.string() : response.problem());
  }
  term_ = etcd_number(header["raft_term"]);
  return answer;
}

Etcd::Outcome Etcd::transact(const Transaction& transaction) {
  std::vector<Json> comparisons;
  for (const auto& [key, revision] : transaction.if_created) {
    comparisons.push_back(json_object("key", to_base64(key), "target", "CREATE", "result", "EQUAL",
                                      "create_revision", std::to_string(revision)));
  }
  const JsonDoc answer = post("kv/txn",
                              json_object("compare", comparisons, "success", etcd_requests(transaction.then),
                                          "failure", etcd_requests(transaction.otherwise)),
                              kTransactionPatience);
  Outcome outcome{answer["succeeded"].boolean(), etcd_number(answer["header"]["revision"])};
  for (const JsonView response : answer["responses"].items()) {
    for (const JsonView row : response["response_range"]["kvs"].items()) {
      outcome.rows.push_back(
          {etcd_bytes(row["key"]), etcd_bytes(row["value"]), etcd_number(row["create_revision"])});
    }
  }
  return outcome;
}

void Etcd::compact(std::int64_t revision) {
  post("kv/compaction", json_object("revision", std::to_string(revision)), kTransactionPatience);
}

std::int64_t Etcd::grant_lease(std::chrono::seconds life) {
  return etcd_number(post("lease/grant", json_object("TTL", life.count()), kTransactionPatience)["ID"]);
}

std::chrono::seconds Etcd::renew_lease(std::int64_t lease) {
  const JsonDoc answer = post("lease/keepalive", json_object("ID", std::to_string(lease)), kLeasePatience);
  return std::chrono::seconds(etcd_number(answer["result"]["TTL"]));
}

void Etcd::revoke_lease(std::int64_t lease) {
  post("lease/revoke", json_object("ID", std::to_string(lease)), kLeasePatience);
}

void Etcd::probe(const std::function<void(const std::string&, const std::string&)>& heard) {
  for (const std::string& url : urls_) {
    loop_.send(request_to(url, "maintenance/status", Json::empty_object(), kProbePatience),
               [heard, url](const HttpResponse& response) {
                 heard(url, response.ok()            ? ""
                            : response.status == 404 ? "serves no clients there; is that its peer port?"
                            : response.fault         ? "cannot be reached"
                                                     : "is failing: " + response.problem());
               });
  }
}

void Etcd::seek_leader() {
  if (const std::int64_t term = term_; std::exchange(sought_term_, term) != term)
    members_to_try_ = urls_.size();
  if (members_to_try_ == 0) return;
  --members_to_try_;
  const JsonDoc status = post("maintenance/status", Json::empty_object(), kLeasePatience);
  if (status["leader"].view() == status["header"]["member_id"].view()) {
    members_to_try_ = 0;
  } else {
    member_ = (member_ + 1) % urls_.size();
  }
}

}  // namespace helix::clients
