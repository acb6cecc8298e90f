"""The referee, the ladder and the `hearts` command. Nothing here is a public Python API."""
