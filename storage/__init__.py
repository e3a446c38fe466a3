"""Schemas, atomic commits, SQL views and compaction over any fsspec file system."""
