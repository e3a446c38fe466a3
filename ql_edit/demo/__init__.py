"""The pictures and instructions of `ql demo`."""
