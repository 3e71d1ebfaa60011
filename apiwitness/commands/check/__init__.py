"""`apiwitness check`: on which releases a project works."""
