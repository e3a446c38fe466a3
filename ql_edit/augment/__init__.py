"""`ql augment`: a labelled data set, with more objects of the classes that it lacks."""
