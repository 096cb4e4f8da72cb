#pragma once

// Checked reading of JSON. Getters never fail: on a mismatch they note the error in the document
// and return an empty value, so a decoder reads straight through and asks once at the end:
//
//   Result<Lease> Decode(json::Value lease) {
//     return lease.Checked(Lease{.holder = lease["spec"]["holderIdentity"].Required().Text()});
//   }

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "pkg/base/result.h"

namespace fairlead::json {

inline constexpr size_t kMaxDepth = 128;

enum class Type : uint8_t;
struct Node;
struct Tree;
class Children;

// A place in a Document, which must outlive it. Cheap to copy. As in Go, null reads as absent, and
// so does everything below an absent value.
class Value {
 public:
  [[nodiscard]] bool Exists() const;
  [[nodiscard]] bool IsString() const;
  [[nodiscard]] bool IsObject() const;

  // A member of an object. `key` must outlive the result.
  [[nodiscard]] Value operator[](std::string_view key) const;
  [[nodiscard]] Value AnyCase(std::string_view key) const;  // Ignores the case of ASCII letters.

  // Each is empty when absent.
  [[nodiscard]] Children Items() const;        // Of an array.
  [[nodiscard]] Children Members() const;      // Of an object.
  [[nodiscard]] std::string_view Key() const;  // The name of a member.

  [[nodiscard]] std::string_view View() const;  // A string; it points into the document.
  [[nodiscard]] std::string Text() const { return std::string(View()); }
  [[nodiscard]] std::string_view Scalar() const;  // A string, or a number as it was written.
  [[nodiscard]] int64_t Int(int64_t if_absent = 0) const;
  [[nodiscard]] double Number(double if_absent = 0) const;
  [[nodiscard]] bool Bool(bool if_absent = false) const;

  [[nodiscard]] std::string ToJson() const;  // Compact; "null" when absent.

  // Notes an error if the value is absent or an empty string.
  [[nodiscard]] Value Required() const;
  // Notes "PATH: cause" as the document's error, unless it already has one.
  void Reject(std::string_view cause) const;

  // Hands over the error noted anywhere in the document, if any, and clears it.
  [[nodiscard]] Result<> Check() const;
  template <class T>
  [[nodiscard]] Result<T> Checked(T decoded) const {
    return Check().transform([&] { return std::move(decoded); });
  }

 private:
  friend class Children;
  friend class Document;

  Value(Tree* tree, const Node* node) : tree_(tree), node_(node) {}
  [[nodiscard]] bool Expect(Type type) const;  // Whether it exists and is of that type.
  [[nodiscard]] Value Missing(std::string_view key) const;

  Tree* tree_;
  const Node* node_;              // For a missing member, the nearest value above it.
  std::string_view missing_key_;  // Has data only for a missing member.
};

// The items of an array or the members of an object, in order.
class Children {
 public:
  class Iterator {
   public:
    using value_type = Value;
    using difference_type = ptrdiff_t;

    Iterator() = default;
    Iterator(Tree* tree, const Node* node) : tree_(tree), node_(node) {}

    Value operator*() const { return {tree_, node_}; }
    Iterator& operator++();
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    friend bool operator==(Iterator, Iterator) = default;

   private:
    Tree* tree_ = nullptr;
    const Node* node_ = nullptr;
  };

  Children() = default;
  Children(Iterator first, Iterator last) : begin_(first), end_(last) {}

  [[nodiscard]] Iterator begin() const { return begin_; }
  [[nodiscard]] Iterator end() const { return end_; }
  [[nodiscard]] bool empty() const { return begin_ == end_; }
  [[nodiscard]] size_t size() const;  // Counts them.

 private:
  Iterator begin_;
  Iterator end_;
};

// Parsed JSON. Not thread-safe, even for reading. Moving it keeps its Values valid.
class Document {
 public:
  // Refuses invalid UTF-8, NUL bytes, trailing text and nesting beyond kMaxDepth. `name` starts the
  // path in every error, and may be empty.
  [[nodiscard]] static Result<Document> Parse(std::string text, std::string_view name = "");

  Document(Document&& other) noexcept;
  Document& operator=(Document&& other) noexcept;
  ~Document();

  [[nodiscard]] Value root() const;

 private:
  explicit Document(std::unique_ptr<Tree> tree);

  std::unique_ptr<Tree> tree_;
};

}  // namespace fairlead::json
