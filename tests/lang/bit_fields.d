/* The answers are those of C. */
struct mode { unsigned read : 1, level : 3; };
struct mode modes[4];
struct { unsigned all : 32; unsigned long some : 40; } wide;

BEGIN
{
    this->p = (struct mode *)alloca(4 * sizeof(struct mode));
    this->p[3].level = 5;
    printf("%d %d %d\n", sizeof(struct mode), sizeof(*this->p), sizeof(modes) / sizeof(modes[0]));
    printf("%d %d\n", (char *)(this->p + 1) - (char *)this->p, (this->p + 3)->level);
    modes[1].level = 1;
    printf("%d %d %d\n", modes[1].level - 2, modes[1].level > -1, -modes[1].level < 0);
    printf("%d %d\n", (long)(pid ? -1 : modes[1].level), wide.all - 1 > 0);
    exit(0);
}
