"""Noticing rows that are not independent, and joining near copies into units."""

from pbcurl.data.related.clusters import near_copy_clusters
from pbcurl.data.related.refusal import screen

__all__ = ["near_copy_clusters", "screen"]
