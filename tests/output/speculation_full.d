/* @options: -x specsize=1k -x strsize=2k -x droptags */
/* @stderr: [DTRACEDROP_SPEC] 1 speculative drop */
struct { char bytes[1500]; } large;

BEGIN { token = speculation(); }
BEGIN { speculate(token); printf("fits\n"); }
BEGIN { speculate(token); trace(large); }
BEGIN { commit(token); }
BEGIN { exit(0); }
