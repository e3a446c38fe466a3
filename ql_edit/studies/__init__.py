"""`ql bench` and `ql curve`: the one flow run with several settings, and the tables and figures that compare them."""
