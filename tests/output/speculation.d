BEGIN { kept = speculation(); dropped = speculation(); }
BEGIN { speculate(kept); printf("kept %d\n", 1); }
BEGIN { speculate(dropped); printf("dropped\n"); }
BEGIN { speculate(kept); printf("kept %s\n", probename); }
BEGIN { printf("direct\n"); }
BEGIN { discard(dropped); commit(kept); }
BEGIN { printf("after\n"); exit(0); }
