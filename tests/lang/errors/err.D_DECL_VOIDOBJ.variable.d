void nothing;
BEGIN { exit(0); }
