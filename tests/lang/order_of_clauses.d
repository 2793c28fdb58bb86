/* A clause may use what only a later clause assigns. */
END { printa("%d %@d\n", @later); printf("%d\n", total); }
BEGIN /!seen[1]/ { printf("first\n"); }
BEGIN { seen[1]++; total = 4; @later[1] = count(); @later[1L << 40] = count(); exit(0); }
