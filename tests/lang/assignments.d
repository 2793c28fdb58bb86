char small;
int *cursor;
struct { int whole; short part; unsigned bits : 3; } tally;

BEGIN
{
    small = 127;
    printf("%d %d %d\n", small++, small, --small);
    small = -1;
    small++;
    printf("%d\n", small);
    n = 10;
    n *= 3; n /= 4; n %= 5; n <<= 4; n |= 3; n ^= 1; n &= ~2; n >>= 1; n -= 20;
    printf("%d\n", n);
    n = 1;
    n += n++ + 10;
    printf("%d\n", n);
    cursor += 3;
    cursor--;
    printf("%d\n", (long)cursor);
    tally.whole += 5;
    tally.part--;
    printf("%d %d %d %d\n", tally.whole, tally.part, tally.bits = 13, tally.bits += 4);
    fresh["key"] += 1L << 40;
    self->depth--;
    printf("%d %d\n", fresh["key"], self->depth);
    exit(0);
}
