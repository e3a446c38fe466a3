"""Pixel work between denoisings: cutting objects out, filling holes and joining without seams. No model runs here."""
