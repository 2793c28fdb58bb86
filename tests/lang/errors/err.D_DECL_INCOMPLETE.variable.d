struct nowhere_defined thing;
BEGIN { exit(0); }
