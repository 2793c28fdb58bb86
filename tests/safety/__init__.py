"""The promises of doc/safety.md."""
