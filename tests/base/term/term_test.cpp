#include <gtest/gtest.h>

#include "base/term/table.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"

namespace tl::term {
namespace {

TEST(TerminalText, EscapesControlCharacters) {
  EXPECT_EQ(escape_control_characters("a\x1b[2Jb\x07"), "a\\x1b[2Jb\\x07");
  EXPECT_EQ(escape_control_characters("\u009b31m \x7f"), "\\x9b31m \\x7f");
  EXPECT_EQ(escape_control_characters("a\xe2\x80\xae"
                                      "b\xe2\x80\xac"),
            "a\\u202eb\\u202c");
  EXPECT_EQ(escape_control_characters("one\r\ntwo\rthree\tżółć"), "one\ntwo\\x0dthree\tżółć");
  EXPECT_EQ(escape_control_characters("stray \x9b"), "stray \uFFFD");
  EXPECT_EQ(to_single_line("a \r\n\t b"), "a b");
}

TEST(TerminalText, MeasuresAndTruncatesByGraphemeCluster) {
  EXPECT_EQ(get_display_width("接続ok"), 6);
  EXPECT_EQ(get_display_width("e\u0301"), 1);
  EXPECT_EQ(get_display_width("👨‍👩‍👧"), 2);
  EXPECT_EQ(truncate_end("接続プール", 6), "接続…");
  EXPECT_EQ(truncate_end("e\u0301e\u0301xyz", 3), "e\u0301e\u0301…");
  EXPECT_EQ(truncate_start("/work/shop", 6), "…/shop");
  EXPECT_EQ(truncate_start("fits", 4), "fits");
}

TEST(TerminalText, FormatsNumbersAndBars) {
  EXPECT_EQ(format_thousands(-1234567), "-1,234,567");
  EXPECT_EQ(format_thousands(-123), "-123");
  EXPECT_EQ(render_bar(0.5, 3), "█▌");
  EXPECT_EQ(render_bar(1e-9, 3), "▏");
  EXPECT_EQ(render_bar(0, 3), "");
}

Table make_sample_table() {
  Table table({{"name"}, {"n", ColumnFormat::number}, {"text", ColumnFormat::text}});
  table.add_row({"接続", "5", "a rather long text\nover two lines"});
  table.add_row({"b", "1,000"});
  return table;
}

TEST(Table, AlignsColumnsWithoutTruncationAtUnlimitedWidth) {
  EXPECT_EQ(make_sample_table().render({}),
            "name      n  text\n"
            "接続      5  a rather long text over two lines\n"
            "b     1,000\n");
}

TEST(Table, FitsTerminalWidthAndListsOmittedColumns) {
  for (std::size_t width = 4; width < 60; ++width) {
    const std::string text = make_sample_table().render({.width = width});
    for (const std::string_view line : split(text, '\n')) EXPECT_LE(get_display_width(line), width);
  }
  EXPECT_TRUE(make_sample_table().render({.width = 20}).ends_with("no room for: text\n"));
}

}  // namespace
}  // namespace tl::term
