#include "clients/models/catalog.hpp"

#include "clients/http/loop.hpp"
#include "clients/models/dialect.hpp"
#include "protocol/base/file.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

struct ScriptLine {
  ModelReply reply;
  std::uint32_t delay_ms = 0;

  void fields(auto&& f) {
    f("text", reply.text);
    f("tool_calls", reply.tool_calls);
    f("usage", reply.usage);
    f("delay_ms", delay_ms);
  }
};

ScriptLine parse_script_line(std::string_view text, const Price& price) {
  const JsonDoc given = JsonDoc::parse(text);
  auto line = from_json<ScriptLine>(given, "reply");
  for (const auto& member : given.members()) {
    bool known = false;
    line.fields([&](std::string_view name, auto& /*value*/) { known = known || name == member.first; });
    if (!known) fail(ErrorKind::invalid_params, "unknown key \"{}\"", one_line(member.first));
  }
  for (ToolCall& call : line.reply.tool_calls) {
    constexpr std::string_view kPrefix = "helix.";
    if (call.name.starts_with(kPrefix)) call.name.erase(0, kPrefix.size());
    if (!call.arguments.is_object())
      call = {call.id, call.name, Json::empty_object(), std::string(kNotAnObject)};
  }
  line.reply.cost_usd = std::max(cost_of(line.reply.usage, price), 0.0);
  return line;
}

std::vector<ScriptLine> read_script(const std::string& file, const Price& price) {
  const std::string text = read_file(file);
  std::vector<ScriptLine> lines;
  std::size_t number = 0;
  for (const std::string_view line : split(without_bom(text), '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    auto parsed = try_result([&] { return parse_script_line(line, price); });
    if (!parsed.ok())
      fail(ErrorKind::invalid_params, "{}:{}: {}; each line of a script is one JSON object", file, number,
           parsed.error().what());
    lines.push_back(std::move(parsed.value()));
  }
  return lines;
}

void speak(const ModelReply& reply, const std::function<void(std::string_view)>& on_text,
           const std::function<void(ModelOutcome)>& done) {
  if (on_text && !reply.text.empty()) on_text(reply.text);
  done(reply);
}

class ScriptModel final : public Model {
 public:
  ScriptModel(std::string file, ModelTraits traits, HttpLoop& loop)
      : file_(std::move(file)),
        traits_(std::move(traits)),
        loop_(loop),
        lines_(read_script(file_, traits_.price)) {}

  const ModelTraits& traits() const override { return traits_; }

  double fixed_cost_usd(std::size_t replies_so_far) const override {
    return replies_so_far < lines_.size() ? lines_[replies_so_far].reply.cost_usd : 0;
  }

  Cancel call(const ModelRequest& request, std::function<void(std::string_view)> on_text,
              std::function<void(ModelOutcome)> done) override {
    if (request.replies_so_far >= lines_.size()) {
      done(ModelFailure{ModelFailure::Kind::model_invalid,
                        fmt::format("the script {} has no reply {}: it ends after {}", file_,
                                    request.replies_so_far + 1, lines_.size())});
      return {};
    }
    const ScriptLine& line = lines_[request.replies_so_far];
    if (line.delay_ms == 0) {
      speak(line.reply, on_text, done);
      return {};
    }
    return loop_.after(Millis(line.delay_ms), [reply = line.reply, on_text = std::move(on_text),
                                               done = std::move(done)] { speak(reply, on_text, done); });
  }

 private:
  std::string file_;
  ModelTraits traits_;
  HttpLoop& loop_;
  std::vector<ScriptLine> lines_;
};

}  // namespace

void check_script(const std::string& file) {
  if (!fs::is_regular_file(file)) fail(ErrorKind::invalid_params, "there is no script at {}", file);
  read_script(file, {});
}

std::shared_ptr<Model> make_script_model(const std::string& file, ModelTraits traits, HttpLoop& loop) {
  return std::make_shared<ScriptModel>(file, std::move(traits), loop);
}

}  // namespace helix::clients
