"""Whether the package's own code shows that a replacement does what the old name did."""
