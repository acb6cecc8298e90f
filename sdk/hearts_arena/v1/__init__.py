"""Generated from proto/hearts_arena/v1 by `./run generate`. Do not edit."""
