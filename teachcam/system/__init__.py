"""Safe files, child processes, signals and command lines."""
