"""This package holds `house:expert`. docs/search.md says how it plays."""
