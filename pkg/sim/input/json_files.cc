#include "pkg/sim/input/json_files.h"

#include <algorithm>
#include <cstdint>
#include <locale>
#include <optional>

#include "pkg/base/utf8.h"
#include "pkg/base/wording.h"
#include "pkg/config/diagnostics.h"
#include "pkg/sim/input/records.h"

namespace fairlead::sim {
namespace {

// Half a character at the end is dropped: the file is cut off, which its reader finds.
Result<std::string> FromUtf16(std::string_view bytes, bool is_little_endian) {
  std::u16string units(bytes.size() / 2, u'\0');
  for (size_t i = 0; i < units.size(); ++i) {
    const auto high = static_cast<uint8_t>(bytes[2 * i + (is_little_endian ? 1 : 0)]);
    const auto low = static_cast<uint8_t>(bytes[2 * i + (is_little_endian ? 0 : 1)]);
    units[i] = static_cast<char16_t>(high * 256 + low);
  }
  using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  std::u8string text(3 * units.size(), u8'\0');
  std::mbstate_t state{};
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  if (std::use_facet<Converter>(std::locale::classic())
          .out(state, units.data(), units.data() + units.size(), read, text.data(),
               text.data() + text.size(), written) == Converter::error) {
    return Fail("line {}: it is not valid UTF-16", std::count(text.data(), written, u8'\n') + 1);
  }
  return std::string(text.data(), written);
}

// Each of several files that were joined may have brought a byte order mark.
size_t SkipBlanks(std::string_view text, size_t at) {
  while (true) {
    at = std::min(text.find_first_not_of(" \t\r\n", at), text.size());
    if (!text.substr(at).starts_with(kByteOrderMark)) return at;
    at += kByteOrderMark.size();
  }
}

// Of the object or array that `text` starts with. None if it is never closed.
std::optional<size_t> SizeOfDocument(std::string_view text) {
  bool quoted = false;
  int64_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (letter == '\\') ++i;
    } else if (letter == '{' || letter == '[') {
      ++depth;
    } else if (letter == '}' || letter == ']') {
      if (--depth == 0) return i + 1;
    }
  }
  return std::nullopt;
}

Result<> VisitDocument(json::Value root, const ObjectVisitor& visit, size_t& lists) {
  const auto visit_one = [&](json::Value object, std::string_view usual_kind, size_t list) {
    const std::string_view kind = object["kind"].View();
    return object.Check()
        .and_then([&] { return visit(kind.empty() ? usual_kind : kind, object, list); })
        .and_then([&] { return object.Check(); });
  };
  if (root.IsObject() && !root["items"].Exists()) {
    return visit_one(root["object"].IsObject() ? root["object"] : root, "", 0);
  }
  ++lists;
  std::string_view kind = root.IsObject() ? root["kind"].View() : "";
  if (kind.ends_with("List")) kind.remove_suffix(std::string_view("List").size());
  for (const json::Value item : (root.IsObject() ? root["items"] : root).Items()) {
    if (Result<> visited = visit_one(item, kind, lists); !visited) return visited;
  }
  return root.Check();
}

}  // namespace

Result<std::string> AsUtf8(std::string_view bytes) {
  const auto plain = [](std::string_view text) {
    return AsText(text).transform([](std::string_view kept) { return std::string(kept); });
  };
  const bool is_little_endian = bytes.starts_with("\xFF\xFE");
  if (!is_little_endian && !bytes.starts_with("\xFE\xFF")) return plain(bytes);
  return FromUtf16(bytes, is_little_endian).and_then(plain);
}

Result<> ForEachObject(std::string_view text, const ObjectVisitor& visit) {
  const auto line_at = [&](size_t at) { return std::ranges::count(text.substr(0, at), '\n') + 1; };
  size_t lists = 0;
  for (size_t at = SkipBlanks(text, 0); at < text.size();) {
    const std::string_view rest = text.substr(at);
    if (!rest.starts_with('{') && !rest.starts_with('[')) {
      const std::string_view start = Truncate(rest.substr(0, rest.find_first_of("\r\n")), 40);
      return Fail("line {}: {} is not JSON; give only what kubectl prints with -o json",
                  line_at(at), Printable(config::Quote(start)));
    }
    const std::optional<size_t> size = SizeOfDocument(rest);
    if (!size) {
      return Fail("line {}: the file ends inside the JSON that starts at line {}; is it cut off?",
                  line_at(text.size() - 1), line_at(at));
    }
    const Result<> visited = json::Document::Parse(std::string(rest.substr(0, *size)))
                                 .and_then([&](const json::Document& document) {
                                   return VisitDocument(document.root(), visit, lists);
                                 });
    if (!visited) {
      return Fail("{}{}", at == 0 ? "" : std::format("in the JSON from line {}: ", line_at(at)),
                  Printable(visited.error().message));
    }
    at = SkipBlanks(text, at + *size);
  }
  return {};
}

}  // namespace fairlead::sim
