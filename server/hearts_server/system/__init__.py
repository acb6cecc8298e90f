"""What differs between operating systems: processes, signals, ports and private files."""
