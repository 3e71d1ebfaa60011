"""Write snapshots out as a static site, and verify such a site."""
