"""`apiwitness verify`: check a published site."""
