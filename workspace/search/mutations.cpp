#include <algorithm>
#include <array>
#include <charconv>

#include "protocol/base/text.hpp"
#include "workspace/search/candidate.hpp"

namespace helix::workspace {
namespace {

constexpr std::size_t kMaxMutatedLineBytes = 300;
constexpr std::size_t kMaxNeighbours = 12;

/// Each member may stand for any other.
struct Family {
  std::string_view members;
  double weight;
};

constexpr std::array kFamilies{
    // Operators that are easily taken for each other.
    Family{" < <= ", 1}, Family{" > >= ", 1}, Family{" == != ", 1}, Family{" === !== ", 1},
    Family{" < > ", 0.8}, Family{" <= >= ", 0.8}, Family{" + - ", 1}, Family{" += -= ", 1},
    Family{" ++ -- ", 1}, Family{" * / ", 0.8}, Family{" and or ", 1}, Family{" && || ", 1},
    Family{" << >> ", 0.8}, Family{" .. ..= ", 1}, Family{" & | ^ ", 0.6}, Family{" &= |= ^= ", 0.6},
    Family{" True False ", 1}, Family{" true false ", 1}, Family{" break continue ", 0.8},
    // Operators of one kind.
    Family{" < <= > >= == != ", 0.5}, Family{" + - * / % ", 0.4}, Family{" += -= *= /= ", 0.4},
    // Opposites in the usual libraries.
    Family{" min max ", 1}, Family{" any all ", 1}, Family{" some every ", 1},
    Family{" floor ceil round ", 0.7}, Family{" lower upper ", 0.7}, Family{" toLowerCase toUpperCase ", 0.7},
    Family{" keys values items ", 0.6}, Family{" startswith endswith ", 0.7},
    Family{" startsWith endsWith ", 0.7}, Family{" strip lstrip rstrip ", 0.6},
    Family{" append appendleft extend ", 0.5}, Family{" pop popleft ", 0.6}, Family{" push unshift ", 0.5},
    Family{" pop shift ", 0.4}, Family{" find rfind ", 0.5}, Family{" split rsplit ", 0.5},
    Family{" first last ", 0.5}, Family{" filter filterfalse map ", 0.4}, Family{" sorted reversed ", 0.3},
    Family{" list tuple set ", 0.2}, Family{" takewhile dropwhile ", 0.6},
    Family{" bisect_left bisect_right ", 0.7}, Family{" iter next ", 0.2},
    Family{" sum min max any all len ", 0.4}};

constexpr std::array kPythonFamilies{Family{" / // ", 0.8},         Family{" // % * ", 0.5},
                                     Family{" * ** ", 0.3},         Family{" // + - ", 0.2},
                                     Family{" //= *= %= ", 0.5},    Family{" True False None ", 0.2},
                                     Family{" return yield ", 0.1}, Family{" if while ", 0.1}};

/// Gathers the edits of one line, keeping the greatest weight of any that come out the same.
class LineMutator {
 public:
  LineMutator(const Source& source, std::size_t line)
      : source_(source), line_(line), first_(source.first_token(line)), end_(source.first_token(line + 1)) {}

  std::map<std::string, double> run() {
    if (first_ == end_ || is_among(text(first_), " import from use package # ")) return {};
    for (std::size_t at = first_; at < end_; ++at) {
      change_within_family(at);
      change_negation(at);
      change_by_one(at);
      swap_operands(at);
      if (source_.tokens[at].kind == TokenKind::name) change_name(at);
    }
    return std::move(edits_);
  }

 private:
  /// Empty beyond either end of the file.
  std::string_view text(std::size_t at) const {
    return at < source_.tokens.size() ? source_.tokens[at].text : "";
  }

  bool ends_value(std::size_t at) const {
    if (at >= source_.tokens.size()) return false;
    const TokenKind kind = source_.tokens[at].kind;
    return (kind != TokenKind::keyword && kind != TokenKind::symbol) || is_among(text(at), " ) ] ");
  }

  /// The text of the tokens from `from` up to `to`.
  std::string_view span(std::size_t from, std::size_t to) const {
    return {text(from).begin(), text(to - 1).end()};
  }

  void replace(std::string_view old, std::string_view replacement, double weight) {
    const std::string_view line = source_.lines[line_];
    if (old == replacement || old.end() > line.end()) return;
    double& best =
        edits_[std::string(line.begin(), old.begin()).append(replacement).append(old.end(), line.end())];
    best = std::max(best, weight);
  }

  void insert_before(std::size_t at, std::string_view words, double weight) {
    if (at < end_) replace(text(at).substr(0, 0), words, weight);
  }

  void drop(std::size_t at, double weight) {
    if (at + 1 < end_) replace({text(at).begin(), text(at + 1).begin()}, "", weight);
  }

  void change_within_family(std::size_t at) {
    const bool is_prefix = is_among(text(at), " + - * ** & ") && at > first_ && !ends_value(at - 1);
    if (is_prefix) return drop(at, text(at) == "-" ? 0.8 : 0.1);
    const auto offer = [&](const Family& family) {
      if (!is_among(text(at), family.members)) return;
      for (const std::string_view other : split(trim(family.members), ' '))
        replace(text(at), other, family.weight);
    };
    std::ranges::for_each(kFamilies, offer);
    if (source_.is_python()) std::ranges::for_each(kPythonFamilies, offer);
    if (is_among(text(at), " += -= ")) replace(text(at), "=", 0.2);
    if (text(at) == "=" && at == first_ + 1) replace(text(at), "+=", 0.1);
  }

  void change_negation(std::size_t at) {
    const bool is_python = source_.is_python();
    const std::string_view negation = is_python ? "not " : "!";
    if (text(at) == trim(negation)) return drop(at, 1);
    if (text(at + 1) == trim(negation)) return;
    if (is_python && text(at) == "is") insert_before(at + 1, negation, 1);
    if (is_python && text(at) == "in" && text(at - 1) != "not" && text(at - 2) != "for" &&
        text(first_) != "for")
      insert_before(at, negation, 1);
    const bool opens_condition = !is_python && text(at) == "(" && is_among(text(at - 1), " if while ");
    if (opens_condition || is_among(text(at), " if elif while and or && || ")) {
      if (is_python || text(at + 1) != "(") insert_before(at + 1, negation, 0.5);
    }
    if (text(at) == "return") insert_before(at + 1, negation, 0.15);
  }

  void change_by_one(std::size_t at) {
    const std::string_view word = text(at);
    if (source_.tokens[at].kind == TokenKind::number) {
      const std::string_view whole = word.substr(0, word.find('.'));
      const std::string_view fraction = word.substr(whole.size());
      std::int32_t parsed = 0;
      if (const auto [end, error] = std::from_chars(whole.begin(), whole.end(), parsed);
          end != whole.end() || error != std::errc())
        return;
      const std::int64_t value = parsed;
      for (const int step : {-1, 1})
        replace(word, fmt::format("{}{}", value + step, fraction), value + step < 0 ? 0.5 : 0.9);
      if (value != 0 && text(at - 1) != "-") insert_before(at, "-", 0.3);
      if (word == "1" && at >= first_ + 2 && is_among(text(at - 1), " + - ") && ends_value(at - 2)) {
        replace({text(at - 2).end(), word.end()}, "", 1);
      }
      return;
    }
    const bool ends_expression = at + 1 == end_ || is_among(text(at + 1), " ) ] , : ; { < <= > >= == != ");
    if (!ends_value(at) || source_.tokens[at].kind == TokenKind::text || !ends_expression ||
        is_among(text(first_), " def class "))
      return;
    for (const std::string_view step : {" + 1", " - 1"}) replace(word.substr(word.size()), step, 0.15);
    if (source_.tokens[at].kind == TokenKind::name && !ends_value(at - 1) && text(at - 1) != ".")
      insert_before(at, "-", 0.05);
  }

  /// The far end of the operand beside token `at`, going in the direction `step`.
  std::size_t operand_edge(std::size_t at, int step, bool is_argument) const {
    const auto [opening, closing] =
        step > 0 ? std::pair(" ( [ { ", " ) ] } ") : std::pair(" ) ] } ", " ( [ { ");
    int depth = 0;
    for (std::size_t next = at + step; next >= first_ && next < end_; at = next, next += step) {
      depth += int{is_among(text(next), opening)} - int{is_among(text(next), closing)};
      const bool is_part = ends_value(next) || is_among(text(next), " . ( [ { } True False None ");
      const bool is_border =
          is_argument ? is_among(text(next), " , : ; = return yield for in lambda ") : !is_part;
      if (depth < 0 || (depth == 0 && is_border)) break;
    }
    return at;
  }

  void swap_operands(std::size_t at) {
    const bool is_argument = text(at) == ",";
    if (!is_argument && !is_among(text(at), " - / // % ** + : ")) return;
    const std::size_t left = operand_edge(at, -1, is_argument);
    const std::size_t right = operand_edge(at, 1, is_argument) + 1;
    if (left == at || right == at + 1 || text(right) == "=") return;
    const std::string_view joint(text(at - 1).end(), text(at + 1).begin());
    // Swapping parameters can hide a caller's mistake, so that comes late.
    const double weight = is_among(text(first_), " def function func fn ") ? 0.05 : is_argument ? 0.6 : 0.25;
    replace(span(left, right), fmt::format("{}{}{}", span(at + 1, right), joint, span(left, at)), weight);
  }

  /// Whether a name is a member, and whether it is called: only one used alike can stand in for it.
  int role(std::size_t at) const {
    return (is_among(text(at - 1), " . -> ") ? 1 : 0) + (text(at + 1) == "(" ? 2 : 0);
  }

  void change_name(std::size_t at) {
    const SourceDefinition* scope = source_.scope_of(line_);
    const bool is_header =
        scope != nullptr && scope->is_function && source_.tokens[at].statement == scope->first_line;
    if (scope == nullptr || (is_header && source_.is_python() && text(at - 1) != "=") ||
        is_among(text(at), " self this "))
      return;
    // The members that a method may use are spread over its class, so those come from the whole file.
    const bool is_own_member = text(at - 1) == "." && is_among(text(at - 2), " self this ");
    const std::size_t from = is_own_member ? 0 : source_.first_token(scope->first_line);
    const std::size_t to = is_own_member ? source_.tokens.size() : source_.first_token(scope->end_line);
    std::map<std::string_view, int> uses;
    std::map<std::string_view, double> nearness;
    for (std::size_t other = from; other < to; ++other) {
      if (source_.tokens[other].kind != TokenKind::name || is_among(text(other), " self this ") ||
          text(other) == scope->name)
        continue;
      ++uses[text(other)];
      // A parameter or a variable may be called, though it is not called anywhere else.
      const bool fits = role(other) == role(at) || (role(at) == 2 && role(other) == 0) ||
                        (role(at) == 0 && text(other - 1) == "def");
      const double lines_apart =
          std::abs(static_cast<double>(source_.tokens[other].line) - static_cast<double>(line_));
      double& best = nearness[text(other)];
      if (fits) best = std::max(best, (role(other) == role(at) ? 1 : 0.4) / (1 + lines_apart / 20));
    }
    std::vector<std::pair<double, std::string_view>> ranked;
    for (const auto& [name, near] : nearness) {
      // A name that is now used only once has probably lost a use.
      if (near > 0)
        ranked.emplace_back(0.2 * (0.5 + near) * (uses[name] == 1 && role(at) == 0 ? 2 : 1), name);
    }
    std::ranges::sort(ranked, std::greater());
    ranked.resize(std::min(ranked.size(), kMaxNeighbours));
    for (const auto& [weight, name] : ranked) replace(text(at), name, weight * (role(at) == 0 ? 1 : 0.4));
  }

  const Source& source_;
  std::size_t line_;
  std::size_t first_;
  std::size_t end_;
  std::map<std::string, double> edits_;
};

}  // namespace

std::vector<CandidatePatch> mutations_of(const Source& source, std::size_t line) {
  std::vector<CandidatePatch> candidates;
  if (line >= source.editable_lines || source.lines[line].size() > kMaxMutatedLineBytes) return candidates;
  for (const auto& [text, weight] : LineMutator(source, line).run()) {
    std::string summary =
        fmt::format("{}:{}: `{}` becomes `{}`", source.path, line + 1, trim(source.lines[line]), trim(text));
    candidates.push_back({{{source.path, line, 1, text}}, std::move(summary), weight});
  }
  return candidates;
}

}  // namespace helix::workspace
