"""Our fine-tuning and editing, timed beside the usual loop and diffusers: `python -m benchmarks.speed --help`."""
