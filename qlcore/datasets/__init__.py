"""Builders of QL-Datasets: pictures with a known count of one class, and instructions for each."""
