"""From the BOT that a user names to something that can play."""
