"""All that lasts or is shared between nodes. Only this package imports redis."""
