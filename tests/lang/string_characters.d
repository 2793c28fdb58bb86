/* @options: -x strsize=8 */
struct tagged { char code[4]; string label; int after; } item;

BEGIN
{
    s = "far too long";
    s[0] = 'c';
    self->s = "thread";
    i = 5;
    self->s[i] = 't';
    printf("%s %s %c %d\n", s, self->s, probename[1], sizeof(s));
    item.after = 9;
    item.code = "abcdef";
    item.label = strjoin("12345", "67890");
    printf("%s %s %d %d\n", item.code, item.label, item.after, item.code == "abcd");
    printf("%s%s\n", stringof((char *)s + 4), self->s + 2);
    exit(0);
}
