"""Pixel work around the models: cutting objects out, marking holes, and joining without seams."""
