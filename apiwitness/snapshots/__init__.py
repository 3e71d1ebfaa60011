"""The only way to get a snapshot: stored, from a published site, or newly taken."""

from .route import Snapshots

__all__ = ["Snapshots"]
