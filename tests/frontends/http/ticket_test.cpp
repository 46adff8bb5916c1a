#include "frontends/http/ticket.hpp"

#include <gtest/gtest.h>

namespace tl::http {
namespace {

TEST(Ticket, IsInvalidUntilIssued) { EXPECT_FALSE(Ticket().redeem(1000)); }

TEST(Ticket, IsRedeemedOnlyOnce) {
  Ticket ticket;
  ticket.issue(1000);
  EXPECT_TRUE(ticket.redeem(1000 + Ticket::kLifetimeMs - 1));
  EXPECT_FALSE(ticket.redeem(1000 + Ticket::kLifetimeMs - 1));
}

TEST(Ticket, ExpiresAfterItsLifetime) {
  Ticket ticket;
  ticket.issue(1000);
  EXPECT_FALSE(ticket.redeem(1000 + Ticket::kLifetimeMs));
}

}  // namespace
}  // namespace tl::http
