float int mixed;
BEGIN { exit(0); }
