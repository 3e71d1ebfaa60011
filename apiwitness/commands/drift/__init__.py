"""`apiwitness drift`: why two environments behave differently."""
