"""`ql review`: approving and rejecting edits, on a page or from a script."""
