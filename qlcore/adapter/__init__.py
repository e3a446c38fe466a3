"""The QL-Adapter: its modules, its fine-tuning and its baked form."""
