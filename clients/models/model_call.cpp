#include "clients/models/model_call.hpp"

#include "clients/models/catalog.hpp"
#include "clients/models/history.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

constexpr std::size_t kMaxStreamBytes = 128 << 20;
constexpr std::size_t kMaxEventBytes = 16 << 20;
constexpr std::size_t kMaxReplyTextBytes = 4 << 20;
constexpr std::size_t kQuotedBodyBytes = 2000;
/// For a provider that does not say what it used. Prose has about four, so this errs towards the budget.
constexpr std::size_t kBytesPerToken = 3;
/// For telling where to cut a reply, which must not come before the cap of a provider that keeps to it.
constexpr std::int64_t kWeightPerToken = 4;

/// More than any reply has under this cap, however its provider counts.
std::int64_t far_past(std::int64_t max_output_tokens) { return 4 * max_output_tokens + 1024; }

std::int64_t tokens_in(std::size_t bytes) {
  return static_cast<std::int64_t>((bytes + kBytesPerToken - 1) / kBytesPerToken);
}

ToolCall finish_call(const DraftCall& draft, bool was_cut) {
  ToolCall call{draft.id, draft.name};
  const auto arguments =
      try_result([&] { return Json::parse(trim(draft.arguments).empty() ? "{}" : draft.arguments); });
  if (was_cut) {
    call.fault =
        "the call was cut short by the output limit, so it was not run; do the work in smaller calls";
  } else if (!arguments.ok()) {
    call.fault = fmt::format("{}: {}", kNotAnObject, arguments.error().what());
  } else if (arguments.value().is_object()) {
    call.arguments = arguments.value();
  } else if (!arguments.value().is_null()) {
    call.fault = kNotAnObject;
  }
  return call;
}

}  // namespace

ModelCall::ModelCall(std::unique_ptr<ReplyReader> reader, CallTerms terms,
                     std::function<void(std::string_view)> on_text, std::function<void(ModelOutcome)> done)
    : reader_(std::move(reader)),
      terms_(terms),
      on_text_(std::move(on_text)),
      done_(std::move(done)),
      events_(kMaxEventBytes) {}

bool ModelCall::receive(std::string_view bytes, Instant time) {
  if (body_.empty()) bytes.remove_prefix(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
  const bool is_object = (body_.empty() ? bytes : body_).starts_with('{');
  if (is_object || body_.size() < kQuotedBodyBytes) body_ += bytes;
  const std::int64_t written = draft_.written;
  const auto wanted = try_result([&] {
    if (body_.size() > kMaxEventBytes) fail(ErrorKind::internal, "it has no end");
    return is_object || std::ranges::all_of(events_.feed(bytes),
                                            [this](const SseEvent& event) { return take(event.data); });
  });
  if (!wanted.ok()) give_up_reading(wanted.error());
  if (!wanted.ok() || !wanted.value()) return false;

  // Comments, pings and blanks show that the connection lives, and not that the model does.
  if (!grew_at_ || draft_.written > written) grew_at_ = time;
  if (time - *grew_at_ < terms_.idle_timeout) return true;
  // The model may have been reasoning unseen, so its reservation counts as spent, as a cancelled call's does.
  if (!draft_.cost_usd) draft_.cost_usd = terms_.reserved_usd;
  end({.fault = TransferFault{TransferFault::Kind::timed_out,
                              fmt::format("the provider kept the connection open, but added nothing to its "
                                          "reply for {} s",
                                          terms_.idle_timeout.count() / 1000)}});
  return false;
}

bool ModelCall::take(std::string_view data) {
  if (!done_) return false;
  const std::size_t shown = draft_.text.size();
  const std::int64_t written = draft_.written;
  const bool was_complete = draft_.complete;
  if (const auto taken = try_result([&] { read(data); }); !taken.ok()) {
    give_up_reading(taken.error());
    return false;
  }
  if (on_text_ && draft_.text.size() > shown) on_text_(std::string_view(draft_.text).substr(shown));
  // A last piece may be of any size, as when the whole reply is one; but nothing may follow it.
  const bool is_last = draft_.closed || (draft_.complete && (!was_complete || draft_.written == written));
  was_cut_ = !is_last && has_overrun();
  if (draft_.closed || was_cut_ || !draft_.error.is_null()) conclude();
  // Reading on to the end of a finished reply lets its connection be used again.
  return !was_cut_ && draft_.error.is_null();
}

bool ModelCall::has_overrun() const {
  Usage used = prompt_usage();
  used.output_tokens = draft_.written / kWeightPerToken;
  if (used.output_tokens <= terms_.max_output_tokens) return false;
  return used.output_tokens > far_past(terms_.max_output_tokens) ||
         (terms_.reserved_usd && cost_of(used, terms_.price) > *terms_.reserved_usd);
}

void ModelCall::read(std::string_view data) {
  stream_bytes_ += data.size();
  if (stream_bytes_ > kMaxStreamBytes || draft_.text.size() > kMaxReplyTextBytes)
    fail(ErrorKind::internal, "it has no end");
  if (trim(data).empty()) return;
  if (trim(data) == "[DONE]") {
    draft_.complete = draft_.closed = true;
    return;
  }
  const JsonDoc event = JsonDoc::parse(valid_utf8(data));
  reader_->take(event, draft_);
  if (!event["error"].is_null()) draft_.error = event["error"].json();
}

void ModelCall::end(HttpResponse response) {
  if (response.ok() && body_.starts_with('{')) take(body_);
  if (response.ok()) response.body = body_;
  if (!done_) return;
  if (draft_.complete) return conclude();
  if (!response.ok()) return give_up(failure_of(response, now()));
  if (stream_bytes_ > 0)
    return give_up({ModelFailure::Kind::upstream_error, "the reply broke off before its end", true});
  give_up({ModelFailure::Kind::parse_error, "the answer is not a model's reply: " + response.problem(),
           response.body.empty()});
}

void ModelCall::conclude() {
  if (!draft_.error.is_null()) return give_up(failure_of(JsonDoc(draft_.error)));
  if (draft_.refusal) {
    return give_up({ModelFailure::Kind::refused,
                    fmt::format("the model refused to answer{}{}", draft_.refusal->empty() ? "" : ": ",
                                one_line(*draft_.refusal))});
  }
  ModelReply reply{.text = draft_.text,
                   .native = tag_native(terms_.kind, reader_->native()),
                   .cut_short = draft_.cut_short || was_cut_,
                   .usage = usage(),
                   .cost_usd = cost_usd()};
  for (const DraftCall& call : draft_.calls) {
    reply.tool_calls.push_back(finish_call(call, reply.cut_short && &call == &draft_.calls.back()));
  }
  std::exchange(done_, {})(std::move(reply));
}

void ModelCall::give_up(ModelFailure failure) {
  // A provider bills from the moment it starts to answer.
  if (draft_.usage || draft_.cost_usd || draft_.written > 0) failure.cost_usd = cost_usd();
  std::exchange(done_, {})(std::move(failure));
}

void ModelCall::give_up_reading(const Error& error) {
  if (!done_) return;
  give_up({ModelFailure::Kind::parse_error,
           fmt::format("the provider's answer is unreadable: {}", error.what()), true});
}

Usage ModelCall::prompt_usage() const {
  // No token is shorter than a byte, and a provider adds only so much of its own.
  constexpr std::int64_t kMostAddedTokens = 20'000;
  const auto most = static_cast<std::int64_t>(terms_.request_bytes) + kMostAddedTokens;
  if (draft_.usage && draft_.usage->prompt_tokens() <= most) return *draft_.usage;
  return {.input_tokens = tokens_in(terms_.request_bytes)};
}

Usage ModelCall::usage() const {
  Usage used = prompt_usage();
  const std::int64_t reported = draft_.usage ? draft_.usage->output_tokens : 0;
  const std::int64_t seen = tokens_in(static_cast<std::size_t>(draft_.written));
  if (reported > std::max(far_past(terms_.max_output_tokens), 4 * seen)) {
    used.output_tokens = std::max(terms_.max_output_tokens, seen);
  } else {
    used.output_tokens = draft_.usage && draft_.complete && !was_cut_ ? reported : std::max(reported, seen);
  }
  return used;
}

double ModelCall::cost_usd() const {
  if (draft_.cost_usd && !was_cut_) return *draft_.cost_usd;
  const Usage used = usage();
  const double cost = cost_of(used, terms_.price);
  // Only the provider's own figures can show that a call went past its reservation.
  const bool is_reported = draft_.usage && to_json(*draft_.usage) == to_json(used);
  return is_reported ? cost : std::min(cost, terms_.reserved_usd.value_or(cost));
}

}  // namespace helix::clients
