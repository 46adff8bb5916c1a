#include "query/resume.hpp"

#include <gtest/gtest.h>

namespace tl::query {
namespace {

TEST(Resume, QuotesShellArgumentsAndRejectsIdWithLeadingDash) {
  EXPECT_EQ(make_resume_command("codex", "01a2", "/work/shop"), "cd /work/shop && codex resume 01a2");
  EXPECT_EQ(make_resume_command("claude", "$(x)", "/it's"), R"(cd '/it'\''s' && claude --resume '$(x)')");
  EXPECT_EQ(make_resume_command("droid", "a", ""), "droid --resume a");
  EXPECT_EQ(make_resume_command("claude", "--help", "/"), "");
  EXPECT_EQ(make_resume_command("hooks", "a", "/"), "");
}

}  // namespace
}  // namespace tl::query
