"""A store as one web page, which `ql report` writes and `ql review` serves."""
