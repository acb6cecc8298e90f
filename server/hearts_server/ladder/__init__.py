"""The services of a node: accounts, seating, settlement and standings."""
