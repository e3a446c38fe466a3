"""`ql export`: edits as a data set for detectors, or as plain pictures."""
