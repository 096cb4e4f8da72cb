#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "pkg/json/reader.h"
#include "pkg/json/tree.h"

namespace fairlead::json {
namespace {

constexpr size_t kTypicalBytesPerNode = 16;

// Whoever writes a Kubernetes object can nest this member of its managedFields as deeply as the API
// server allows, which is 10,000 levels. Refusing that would let one pod spoil every list of pods.
// Nothing of ours reads it, so the parser, which recurses, is moved past it and it is kept as
// empty.
constexpr std::string_view kIgnoredKey = "fieldsV1";

// The bracket that closes the object or array which `text` is inside, or else the final NUL.
char* FindClose(char* text) {
  bool quoted = false;
  for (size_t depth = 1; *text != '\0'; ++text) {
    if (*text == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (*text == '\\' && text[1] != '\0') ++text;
    } else if (*text == '{' || *text == '[') {
      ++depth;
    } else if ((*text == '}' || *text == ']') && --depth == 0) {
      break;
    }
  }
  return text;
}

// Receives RapidJSON's events. Refusing depth here also bounds the parser's own recursion.
class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  TreeBuilder(std::vector<Node>& nodes, rapidjson::InsituStringStream& stream)
      : nodes_(nodes), stream_(stream) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON dispatches statically.
  bool Null() { return Add(Type::kNull, "null"); }
  bool Bool(bool flag) { return Add(Type::kBool, flag ? "true" : "false"); }
  bool RawNumber(const char* text, size_t size, bool) { return Add(Type::kNumber, {text, size}); }
  bool String(const char* text, size_t size, bool) { return Add(Type::kString, {text, size}); }
  bool Key(const char* text, size_t size, bool) {
    key_ = {text, size};
    return true;
  }
  bool StartObject() { return Open(Type::kObject); }
  bool EndObject(size_t) { return Close(); }
  bool StartArray() { return Open(Type::kArray); }
  bool EndArray(size_t) { return Close(); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  bool Add(Type type, std::string_view text) {
    nodes_.push_back({.key = std::exchange(key_, {}), .text = text, .type = type});
    return true;
  }

  bool Open(Type type) {
    if (key_ == kIgnoredKey) stream_.src_ = FindClose(stream_.src_);
    open_.push_back(nodes_.size());
    return open_.size() <= kMaxDepth && Add(type, {});
  }

  bool Close() {
    nodes_[open_.back()].span = static_cast<uint32_t>(nodes_.size() - open_.back());
    open_.pop_back();
    return true;
  }

  std::vector<Node>& nodes_;
  rapidjson::InsituStringStream& stream_;
  std::vector<size_t> open_;
  std::string_view key_;
};

bool IsAscii(std::string_view text) {
  unsigned char bits = 0;
  for (const char byte : text) bits |= byte;
  return bits < 0x80;
}

rapidjson::ParseResult Build(Tree& tree) {
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
  tree.nodes.reserve(tree.text.size() / kTypicalBytesPerNode);
  const bool is_ascii = IsAscii(tree.text);  // Nearly always so, and validating UTF-8 is slow.
  // Validation reads a whole sequence before judging it, up to three bytes past the text.
  if (!is_ascii) tree.text.append(3, '\0');
  rapidjson::InsituStringStream stream(tree.text.data());
  TreeBuilder builder(tree.nodes, stream);
  if (is_ascii) return rapidjson::Reader().Parse<kFlags>(stream, builder);
  return rapidjson::Reader().Parse<kFlags | rapidjson::kParseValidateEncodingFlag>(stream, builder);
}

std::unexpected<Error> Invalid(std::string_view name, size_t offset, std::string_view cause) {
  return Fail("{}{}invalid JSON at byte {}: {}", name, name.empty() ? "" : ": ", offset, cause);
}

}  // namespace

Result<Document> Document::Parse(std::string text, std::string_view name) {
  // The parser would take a NUL for the end of the text.
  if (const size_t nul = text.find('\0'); nul != std::string::npos) {
    return Invalid(name, nul, "A NUL byte is not allowed.");
  }
  auto tree = std::make_unique<Tree>(std::string(name), std::move(text));
  const rapidjson::ParseResult result = Build(*tree);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    return Invalid(name, result.Offset(), std::format("Nested deeper than {} levels.", kMaxDepth));
  }
  if (result.IsError()) {
    return Invalid(name, result.Offset(), rapidjson::GetParseError_En(result.Code()));
  }
  return Document(std::move(tree));
}

Document::Document(std::unique_ptr<Tree> tree) : tree_(std::move(tree)) {}
Document::Document(Document&& other) noexcept = default;
Document& Document::operator=(Document&& other) noexcept = default;
Document::~Document() = default;

Value Document::root() const { return {tree_.get(), tree_->nodes.data()}; }

}  // namespace fairlead::json
