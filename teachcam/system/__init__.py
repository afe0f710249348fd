"""Safe files, addresses, child processes, signals, command lines and their failures."""
