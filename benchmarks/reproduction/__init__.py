"""The experiments behind docs/reproduction.md, and the page itself."""
