"""`apiwitness publish`: write snapshots out as a static site."""
