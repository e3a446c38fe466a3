"""Captions and instructions: from typed words to typed values, and back to prompts."""
