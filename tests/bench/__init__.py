"""Runs dtracy and its peers on the same work. See README.md."""
