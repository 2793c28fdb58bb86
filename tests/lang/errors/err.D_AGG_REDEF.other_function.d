BEGIN { @total = min(1); }
END { @total = max(1); }
