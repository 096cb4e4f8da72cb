#include "pkg/config/yarn/xml.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>

#include <pugixml.hpp>

#include "pkg/base/text.h"
#include "pkg/config/limits.h"

namespace fairlead::config {
namespace {

// pugixml gives positions as offsets into the text after it has converted that to UTF-8.
std::vector<ptrdiff_t> NewlineOffsets(std::string_view bytes, pugi::xml_encoding encoding) {
  const bool little_endian = encoding == pugi::encoding_utf16_le;
  const bool is_utf16 = little_endian || encoding == pugi::encoding_utf16_be;
  const size_t step = is_utf16 ? 2 : 1;
  std::vector<ptrdiff_t> newlines;
  ptrdiff_t offset = 0;
  for (size_t i = 0; i + step <= bytes.size(); i += step) {
    const unsigned low = static_cast<uint8_t>(bytes[little_endian ? i : i + step - 1]);
    const unsigned high = is_utf16 ? static_cast<uint8_t>(bytes[little_endian ? i + 1 : i]) : 0;
    const unsigned unit = (high << 8U) | low;
    if (unit == '\n') newlines.push_back(offset);
    const bool is_surrogate = unit >= 0xD800 && unit < 0xE000;
    offset += 1 + static_cast<int>(unit >= 0x80 && encoding != pugi::encoding_utf8) +
              static_cast<int>(unit >= 0x800 && !is_surrogate);
  }
  return newlines;
}

class Converter {
 public:
  Converter(const File& file, pugi::xml_encoding encoding, Diagnostics& diagnostics)
      : file_(file), newlines_(NewlineOffsets(file.text, encoding)), diagnostics_(diagnostics) {}

  [[nodiscard]] Place At(ptrdiff_t offset) const {
    return file_.Line(
        1 + static_cast<int>(std::ranges::lower_bound(newlines_, offset) - newlines_.begin()));
  }

  std::optional<Element> DocumentElement(const pugi::xml_document& document) {
    std::optional<Element> root;
    for (const pugi::xml_node node : document) {
      const std::string_view text = Trim(node.value());
      if (node.type() == pugi::node_element && !root) {
        root = Convert(node, 1);
      } else if (node.type() == pugi::node_doctype) {
        if (text.contains("<!ENTITY")) {
          diagnostics_.Refuse(At(node.offset_debug()),
                              "entities are never resolved; write their text in the file");
        }
      } else if (node.type() == pugi::node_element || !text.empty()) {
        diagnostics_.Refuse(At(node.offset_debug()), "{} stands outside the document element",
                            text.empty() ? std::format("<{}>", node.name()) : Quote(text));
      }
    }
    if (!root) diagnostics_.Refuse(At(0), "the file is empty: it has no XML element");
    return root;
  }

 private:
  Element Convert(pugi::xml_node node, size_t depth) {
    Element element{.name = node.name(), .place = At(node.offset_debug())};
    if (depth > kMaxNesting) {
      diagnostics_.Refuse(element.place, "nested more than {} deep", kMaxNesting);
      return element;
    }
    for (const pugi::xml_attribute attribute : node.attributes()) {
      if (!element.attributes.emplace(attribute.name(), attribute.value()).second) {
        diagnostics_.Refuse(element.place, "duplicate attribute {}", Quote(attribute.name()));
      }
    }
    for (const pugi::xml_node child : node) {
      if (child.type() == pugi::node_element) {
        element.children.push_back(Convert(child, depth + 1));
      } else {
        element.text += child.value();
      }
    }
    return element;
  }

  const File& file_;
  std::vector<ptrdiff_t> newlines_;
  Diagnostics& diagnostics_;
};

}  // namespace

std::string_view Element::Attribute(std::string_view key) const {
  const auto attribute = attributes.find(key);
  return attribute == attributes.end() ? "" : Trim(attribute->second);
}

bool IsXml(const File& file) {
  const auto first = std::ranges::find_if(file.text, [](char c) { return c > ' ' && c <= '~'; });
  return first == file.text.end() ? file.name.ends_with(".xml") : *first == '<';
}

std::optional<Element> ParseXml(const File& file, Diagnostics& diagnostics) {
  // Blanks are kept because an ACL of one space means nobody, and a fragment is accepted so that
  // what stands outside the document element is seen.
  constexpr unsigned kOptions =
      pugi::parse_default | pugi::parse_ws_pcdata | pugi::parse_doctype | pugi::parse_fragment;
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(file.text.data(), file.text.size(), kOptions);
  Converter converter(file, parsed.encoding, diagnostics);
  if (!parsed) {
    diagnostics.Refuse(converter.At(parsed.offset), "malformed XML: {}",
                       Lowercase(parsed.description()));
    return std::nullopt;
  }
  std::optional<Element> root = converter.DocumentElement(document);
  if (diagnostics.error()) return std::nullopt;
  return root;
}

}  // namespace fairlead::config
