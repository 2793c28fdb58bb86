self int depth; self string depth;
BEGIN { exit(0); }
