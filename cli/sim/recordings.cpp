#include "cli/sim/recordings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/spirit/home/x3.hpp>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::cli {
namespace {

enum Column : std::size_t { kTask, kRepo, kStrategy, kResolved, kCost, kColumns };
constexpr std::array<std::string_view, kColumns> kColumnNames{"task", "repo", "strategy", "resolved",
                                                              "cost_usd"};
/// How far down the header may be, below a title or notes.
constexpr std::size_t kMaxHeaderLine = 20;

/// The rows of CSV text, one at a time.
class CsvRows {
 public:
  CsvRows(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Moves to the next row that is not blank; false at the end.
  bool next() {
    namespace x3 = boost::spirit::x3;
    const auto padding = x3::omit[*x3::lit(' ')];
    const auto quoted =
        padding >> '"' >> *(~x3::char_('"') | (x3::lit('"') >> x3::char_('"'))) >> '"' >> padding;
    const auto bare = *(x3::char_ - separator_ - x3::eol);
    const auto row_end = x3::eol | x3::eoi;
    while (!rest_.empty()) {
      line_ = next_line_;
      cells_.clear();
      auto at = rest_.begin();
      do {
        std::string cell;
        if (!x3::parse(at, rest_.end(), quoted >> &(separator_ | row_end), cell)) {
          x3::parse(at, rest_.end(), bare, cell.erase());
          misquoted_ |= trim(cell).starts_with('"');
        }
        next_line_ += std::ranges::count(cell, '\n');
        cells_.emplace_back(trim(cell));
      } while (x3::parse(at, rest_.end(), x3::lit(separator_)));
      x3::parse(at, rest_.end(), row_end);
      ++next_line_;
      rest_ = {at, rest_.end()};
      if (!std::ranges::all_of(cells_, &std::string::empty)) return true;
    }
    return false;
  }

  const std::vector<std::string>& cells() const { return cells_; }
  /// Where the row begins.
  std::size_t line() const { return line_; }
  char separator() const { return separator_; }
  /// Whether any cell so far opened a quote and did not end with its closing one.
  bool misquoted() const { return misquoted_; }

 private:
  std::string_view rest_;
  char separator_;
  std::vector<std::string> cells_;
  std::size_t line_ = 0;
  std::size_t next_line_ = 1;
  bool misquoted_ = false;
};

std::vector<std::string> as_column_names(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    cell = to_lower(cell);
    std::ranges::replace(cell, ' ', '_');
  }
  return cells;
}

/// The rows, standing on the header: the first that names most of the columns under some separator.
CsvRows find_header(std::string_view text, std::string_view file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  for (const char separator : {',', ';', '\t'}) {
    for (CsvRows rows(text, separator); rows.next() && rows.line() <= kMaxHeaderLine;) {
      const auto names = as_column_names(rows.cells());
      const auto is_named = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
      if (std::ranges::count_if(kColumnNames, is_named) > std::ssize(kColumnNames) / 2) return rows;
    }
  }
  fail(ErrorKind::invalid_params, "{}: expected UTF-8 CSV with the header {}", file,
       fmt::join(kColumnNames, ","));
}

std::optional<double> number_in(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

class RecordingReader {
 public:
  RecordingReader(std::string_view text, std::string_view file)
      : file_(file), rows_(find_header(text, file)) {
    const auto names = as_column_names(rows_.cells());
    width_ = names.size();
    for (std::size_t column = 0; column < kColumns; ++column) {
      const std::string_view name = kColumnNames[column];
      const auto count = std::ranges::count(names, name);
      if (count != 1)
        refuse(fmt::format("the header has {} column `{}`", count == 0 ? "no" : "more than one", name));
      places_[column] = std::ranges::find(names, name) - names.begin();
    }
  }

  std::vector<sim::Recording> read(Repeats repeats) {
    std::vector<sim::Recording> recordings;
    std::map<std::pair<std::string, std::string>, std::size_t> lines;
    std::map<std::string, std::string> repos;
    while (rows_.next()) {
      check_shape();
      const sim::Recording& row = recordings.emplace_back(
          sim::Recording{name(kTask), cell(kRepo), name(kStrategy), resolved(), cost()});
      const auto [first, is_new] = lines.try_emplace({row.task, row.strategy}, rows_.line());
      if (!is_new && repeats == Repeats::refused) {
        refuse(fmt::format("this task and strategy are already on line {}; keep one", first->second));
      }
      if (repos.try_emplace(row.task, row.repo).first->second != row.repo) {
        refuse_cell(kRepo, "the same on every row of a task");
      }
    }
    return recordings;
  }

 private:
  [[noreturn]] void refuse(std::string_view complaint) const {
    fail(ErrorKind::invalid_params, "{}, line {}: {}", file_, rows_.line(), complaint);
  }
  [[noreturn]] void refuse_cell(Column column, std::string_view expected) const {
    refuse(fmt::format("`{}` must be {}, not \"{}\"", kColumnNames[column], expected,
                       one_line(cell(column), 60)));
  }

  /// A row may leave out columns that are not read. One that is too long may have a number split in two.
  void check_shape() const {
    if (rows_.misquoted()) refuse("a quoted value does not end with its closing quote");
    const auto& cells = rows_.cells();
    const auto beyond = cells.begin() + static_cast<std::ptrdiff_t>(std::min(width_, cells.size()));
    if (cells.size() <= std::ranges::max(places_) ||
        !std::ranges::all_of(beyond, cells.end(), &std::string::empty)) {
      refuse(fmt::format("{} values, but the header has {}", cells.size(), width_));
    }
  }

  const std::string& cell(Column column) const { return rows_.cells()[places_[column]]; }

  const std::string& name(Column column) const {
    if (cell(column).empty() || valid_utf8(cell(column)) != cell(column))
      refuse_cell(column, "a name in UTF-8");
    return cell(column);
  }

  bool resolved() const {
    const std::string text = to_lower(cell(kResolved));
    if (text == "true" || text == "yes" || number_in(text) == 1) return true;
    if (text == "false" || text == "no" || number_in(text) == 0) return false;
    refuse_cell(kResolved, "1 or 0");
  }

  double cost() const {
    std::string text = cell(kCost);
    if (text.starts_with('$')) text.erase(0, 1);
    // Spreadsheets separate by semicolons where the comma is the decimal mark.
    if (rows_.separator() == ';') std::ranges::replace(text, ',', '.');
    const double usd = number_in(text).value_or(-1);
    if (std::isnan(usd) || usd < 0 || usd > kMaxRecordedUsd) refuse_cell(kCost, "an amount such as 0.25");
    return usd;
  }

  std::string_view file_;
  CsvRows rows_;
  std::size_t width_ = 0;
  std::array<std::size_t, kColumns> places_{};
};

}  // namespace

std::vector<sim::Recording> parse_recordings(std::string_view text, std::string_view file, Repeats repeats) {
  return RecordingReader(text, file).read(repeats);
}

}  // namespace helix::cli
