"""The parts of `planner`: which objects an edit means, and where objects go."""
