"""The `hearts` command. Each command imports what it needs when it runs, which keeps start-up quick."""
