#include "pkg/config/diagnostics.h"

#include <algorithm>
#include <cctype>
#include <cstddef>

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include "pkg/base/text.h"

namespace fairlead::config {
namespace {

constexpr size_t kLongestQuote = 120;

// The size in bytes of the first character; 0 if it cannot be seen or is not UTF-8.
size_t PrintablePrefix(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned code = 0;
  if (!rapidjson::UTF8<>::Decode(stream, &code)) return 0;
  constexpr unsigned kNoBreakSpace = 0xA0;
  const bool is_hidden = code < ' ' || (code > '~' && code <= kNoBreakSpace);
  return is_hidden ? 0 : stream.Tell();
}

// Messages quote the file, and go to terminals, logs and JSON.
std::string Escape(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const size_t size = PrintablePrefix(text);
    escaped += size > 0 ? std::string(text.substr(0, size))
                        : std::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return escaped;
}

Warning At(Place place, std::string_view text) {
  return {.file = Escape(place.file), .line = place.line, .text = Escape(text)};
}

}  // namespace

std::string Warning::ToString() const {
  return line > 0 ? std::format("{}:{}: {}", file, line, text) : std::format("{}: {}", file, text);
}

void Diagnostics::WarnIf(Condition condition, Place place, std::string_view text) {
  warnings_.emplace_back(At(place, text), std::move(condition));
}

void Diagnostics::AddTolerated(Place place, std::string_view text) {
  Warning warning = At(place, std::format("{} (YARN 3.3 refuses such a file)", text));
  warning.yarn_refuses = true;
  warnings_.emplace_back(std::move(warning), nullptr);
}

void Diagnostics::AddError(Place place, std::string_view text) {
  if (!error_) error_ = Error{At(place, text).ToString()};
}

std::vector<Warning> Diagnostics::Warnings(const Settings& settings) const {
  std::vector<Warning> warnings;
  for (const auto& [warning, condition] : warnings_) {
    if (!condition || condition(settings)) warnings.push_back(warning);
  }
  std::ranges::sort(warnings);
  warnings.erase(std::ranges::unique(warnings).begin(), warnings.end());
  return warnings;
}

bool IsPrintable(std::string_view text) { return Escape(text) == text; }

std::string Quote(std::string_view text) {
  return std::format("\"{}{}\"", text.substr(0, kLongestQuote),
                     text.size() > kLongestQuote ? "..." : "");
}

std::string_view Nearest(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string lowered = Lowercase(word.substr(0, kLongestQuote));
  return *std::ranges::min_element(candidates, {}, [&](std::string_view candidate) {
    // "maximum" is nearer to "max" than its count of edits says.
    const std::string known = Lowercase(candidate);
    const size_t edits = EditDistance(lowered, known);
    return known.starts_with(lowered) || lowered.starts_with(known) ? edits : 2 * edits;
  });
}

std::string Lowercase(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lowered;
}

}  // namespace fairlead::config
