"""Findings and verdicts, which several commands share."""
