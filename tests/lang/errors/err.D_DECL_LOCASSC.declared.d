this int seen[string];
BEGIN { exit(0); }
