/* A value is taken when it is reached, whatever later operands assign. */
struct pair { int a, b; } p, q;

BEGIN
{
    s = "old";
    printf("%s %s %s\n", s, s = "new", s);
    s = strjoin(s, s);
    s = strjoin("<", s);
    printf("%s\n", s);
    key = "a";
    counts[key] += (key = "b", 5);
    printf("%d %d\n", counts["a"], counts["b"]);
    p.a = 1;
    q.a = 2;
    by_pair[p, (p = q).a] = 7;
    p.a = 1;
    printf("%d\n", by_pair[p, 2]);
    zero = 0;
    printf("%d %d %d\n", zero && ++zero, zero, zero || ++zero);
    exit(0);
}
