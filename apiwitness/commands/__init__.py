"""Each command's request, steps and result. No command imports another."""
