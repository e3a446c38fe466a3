"""What people call: the Python API, the command line, the report, the export and the studies."""
