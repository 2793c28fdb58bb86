BEGIN { seen[1] = 1; trace(seen); }
