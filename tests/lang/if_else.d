inline int VERBOSE = 0;

BEGIN
{
    n = 7;
    if (n < 5) {
        printf("small\n");
    } else if (n < 10) {
        if (n % 2)
            printf("odd\n");
        else
            printf("even\n");
        @["middle"] = count();
    } else {
        @["large"] = count();
    }
    VERBOSE ? printf("chatter\n") : 1;
    !VERBOSE ? printf("terse\n") : 1;
    printa("%s %@d\n", @);
    exit(0)
}
