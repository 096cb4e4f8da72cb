#include "pkg/sim/input/columns.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "pkg/base/text.h"

namespace fairlead::sim {
namespace {

// "mem (GB)", "mem_gb" and "memGB" start with the word "mem", and "member" does not.
bool StartsWithWord(std::string_view heading, std::string_view word) {
  for (size_t end = 1; end < std::min(heading.size(), 2 * word.size()); ++end) {
    const auto last = static_cast<unsigned char>(heading[end - 1]);
    const auto next = static_cast<unsigned char>(heading[end]);
    const bool ends_word =
        std::isalpha(next) == 0 || (std::islower(last) != 0 && std::isupper(next) != 0);
    if (ends_word && Folded(heading.substr(0, end)) == word) return true;
  }
  return false;
}

bool IsTypo(std::string_view typed, std::string_view name, size_t letters_per_edit) {
  return typed.size() < 2 * name.size() &&
         EditDistance(typed, name) <= name.size() / letters_per_edit;
}

// One letter is wrong, missing or extra, or two are swapped.
bool IsSlip(std::string_view typed, std::string_view name) {
  const size_t most_edits = std::ranges::is_permutation(typed, name) ? 2 : 1;
  return typed.size() < 2 * name.size() && EditDistance(typed, name) <= most_edits;
}

}  // namespace

std::string Folded(std::string_view heading) {
  std::string folded = Lowercase(heading);
  std::erase_if(folded, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return folded;
}

const Column* Match(std::span<const Column> columns, std::string_view heading) {
  // The search for the header tries every cell of the first rows, for each column and delimiter.
  constexpr size_t kLongestHeading = 256;
  if (heading.size() > kLongestHeading) return nullptr;
  const std::string folded = Folded(heading);
  const auto found = std::ranges::find_if(columns, [&](const Column& column) {
    return folded == Folded(column.name) ||
           std::ranges::contains(SplitList(column.aliases), folded, Folded);
  });
  return found == columns.end() ? nullptr : &*found;
}

// An alias has to be nearer than a name, or "notes" would be taken for "nodes".
bool Resembles(std::string_view heading, const Column& column) {
  const std::string folded = Folded(heading);
  const std::string name = Folded(column.name);
  if (!column.lookalike.empty() && folded == column.lookalike) return false;
  if (column.rare) {
    const auto is_slip = [&](const std::string& alias) { return IsSlip(folded, alias); };
    return is_slip(name) || std::ranges::any_of(SplitList(column.aliases), is_slip, Folded);
  }
  const auto is_near = [&](const std::string& alias) {
    return StartsWithWord(heading, alias) || IsTypo(folded, alias, 6);
  };
  return folded.starts_with(name) || IsTypo(folded, name, 3) ||
         std::ranges::any_of(SplitList(column.aliases), is_near, Folded);
}

std::string NamesOf(std::span<const Column> columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) names.emplace_back(column.name);
  return Join(names, ", ");
}

}  // namespace fairlead::sim
