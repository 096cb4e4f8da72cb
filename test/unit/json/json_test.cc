#include <cmath>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/json/reader.h"
#include "pkg/json/writer.h"

namespace fairlead::json {
namespace {

using testing::HasSubstr;
using namespace std::string_literals;

std::string ParseError(const std::string& text) {
  const Result<Document> document = Document::Parse(text, "Pod");
  return document ? "parsed" : document.error().message;
}

std::string ErrorOf(const std::string& text, const auto& read) {
  const Document document = Document::Parse(text, "Pod").value();
  std::ignore = read(document.root());
  const Result<> checked = document.root().Check();
  return checked ? "none" : checked.error().message;
}

TEST(Reader, ReadsEachType) {
  const Document document =
      Document::Parse(
          R"({"s":"a\u0000\u00e9","i":-9007199254740993,"d":1.50,"b":true,"a":[[1],2]})")
          .value();
  const Value root = document.root();
  EXPECT_EQ(root["s"].Text(), "a\0é"s);
  EXPECT_EQ(root["i"].Int(), -9'007'199'254'740'993);
  EXPECT_EQ(root["d"].Number(), 1.5);
  EXPECT_EQ(root["d"].Scalar(), "1.50");
  EXPECT_TRUE(root["b"].Bool());
  EXPECT_EQ(root["a"].Items().size(), 2);
  EXPECT_EQ((*root.Members().begin()).Key(), "s");
  EXPECT_TRUE(root.Check());
}

TEST(Reader, NullAndMissingAreAbsentAtAnyDepth) {
  const Document document = Document::Parse(R"({"a":null,"b":1})").value();
  for (const char* key : {"a", "z", ""}) {
    EXPECT_FALSE(document.root()[key].Exists());
    EXPECT_EQ(document.root()[key]["b"].Int(7), 7);
    EXPECT_TRUE(document.root()[key].Items().empty());
  }
  EXPECT_TRUE(document.root().Check());
}

TEST(Reader, OnlyAnyCaseIgnoresCase) {
  const Document document = Document::Parse(R"({"nodenames":1})").value();
  EXPECT_FALSE(document.root()["NodeNames"].Exists());
  EXPECT_EQ(document.root().AnyCase("NodeNames").Int(), 1);
}

TEST(Reader, ErrorsNameThePath) {
  const auto read_all = [](Value pod) {
    for (const Value item : pod["spec"]["containers"].Items()) std::ignore = item["name"].View();
    return 0;
  };
  EXPECT_EQ(ErrorOf(R"({"x":[1],"spec":{"containers":[{"name":"a"},{"name":5},3]}})", read_all),
            "Pod.spec.containers[1].name: expected a string, found a number");
  EXPECT_EQ(ErrorOf(R"({"spec":[]})", read_all), "Pod.spec: expected an object, found an array");

  const auto require = [](Value pod) { return pod["metadata"]["uid"].Required(); };
  EXPECT_EQ(ErrorOf(R"({"metadata":{}})", require), "Pod.metadata.uid: is required");
  EXPECT_EQ(ErrorOf("{}", require), "Pod.metadata: is required");
  EXPECT_EQ(ErrorOf(R"({"metadata":{"uid":""}})", require), "Pod.metadata.uid: must not be empty");
}

TEST(Reader, IntegersAreExact) {
  for (const char* text : {"1.5", "9223372036854775808", "1e3"}) {
    EXPECT_EQ(ErrorOf(text, [](Value number) { return number.Int(); }),
              "Pod: expected a 64-bit integer, found "s + text);
  }
}

TEST(Reader, CheckClearsTheError) {
  const Document document = Document::Parse("[]").value();
  EXPECT_FALSE(document.root().Checked(document.root().Int()));
  EXPECT_EQ(document.root().Checked(3).value(), 3);
}

TEST(Reader, RefusesWhatIsNotJson) {
  EXPECT_EQ(ParseError("{}\0junk"s), "Pod: invalid JSON at byte 2: A NUL byte is not allowed.");
  for (const char* text : {"", "{", "{} {}", "[1,]", "NaN", "\"\xff\"", "\"\xf0", R"("\ud800")"}) {
    EXPECT_THAT(ParseError(text), HasSubstr("Pod: invalid JSON at byte")) << text;
  }
}

TEST(Reader, CapsNesting) {
  EXPECT_EQ(ParseError(std::string(kMaxDepth, '[') + std::string(kMaxDepth, ']')), "parsed");
  EXPECT_THAT(ParseError(std::string(kMaxDepth + 1, '[')), HasSubstr("deeper than 128"));
  EXPECT_THAT(ParseError(std::string(1'000'000, '[')), HasSubstr("deeper than 128"));
}

TEST(Reader, PassesOverManagedFieldsAsDeepAsTheApiServerAllows) {
  const auto nested = [](size_t depth) {
    std::string text = R"([{"fieldsV1":)";
    for (size_t level = 1; level < depth; ++level) text += R"({"f:a":)";
    return text + "{}" + std::string(depth - 1, '}') + R"(,"after":1},2])";
  };
  EXPECT_EQ(Document::Parse(nested(10'000)).value().root().ToJson(),
            R"([{"fieldsV1":{},"after":1},2])");
  EXPECT_EQ(Document::Parse(R"({"fieldsV1":{"k:{\"a\":\"}\\":{}},"b":2})").value().root().ToJson(),
            R"({"fieldsV1":{},"b":2})");
  EXPECT_THAT(ParseError(R"({"fieldsV1":{"f:a":{"cut\)"), HasSubstr("invalid JSON"));
}

TEST(Reader, WritesASubValueAgain) {
  const Document document =
      Document::Parse(R"({"a": {"q\"": [1.0e2, null, false, {}, [], "é\\"]}, "b": 1})").value();
  EXPECT_EQ(document.root()["a"].ToJson(), R"({"q\"":[1.0e2,null,false,{},[],"é\\"]})");
  EXPECT_EQ(document.root()["z"].ToJson(), "null");
}

TEST(Writer, WritesLiterals) {
  Object object{{"s", "x"}, {"i", 0}, {"d", 0.1}, {"b", false}, {"none", std::optional<int>()}};
  object.Add("a", Array::Of(std::vector{1, 2}, [](int n) { return Object{{"n", n}}; }));
  object.Add("raw", Encoded::Raw("[ ]")).Add("empty", Object{});
  EXPECT_EQ(object.ToString(), R"({"s":"x","i":0,"d":0.1,"b":false,"none":null,)"
                               R"("a":[{"n":1},{"n":2}],"raw":[ ],"empty":{}})");
}

TEST(Writer, AlwaysWritesValidJson) {
  EXPECT_EQ(Encoded(std::nan("")).text(), "null");
  EXPECT_EQ(Encoded("\"\\\n\0é"s).text(), R"("\"\\\u000a\u0000é")");
  EXPECT_EQ(Encoded("a\xff\"\xe2\x82").text(), "\"a\uFFFD\\\"\uFFFD\uFFFD\"");
}

}  // namespace
}  // namespace fairlead::json
