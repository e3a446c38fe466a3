"""`ql report`: a store as one web page."""
