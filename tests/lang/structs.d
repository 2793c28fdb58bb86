typedef struct { short x, y; } point_t;
struct shape {
    char kind;
    point_t corners[3];
    union { long area; char raw[8]; };
};
struct flags { char tag; unsigned low : 3; int mid : 9; unsigned : 0; long high : 40; };

struct shape plain;
self struct shape mine;
struct shape shapes[string];
struct flags *flags;

BEGIN
{
    printf("%d %d %d\n", sizeof(struct shape), offsetof(struct shape, raw), sizeof(struct flags));
    i = 2;
    plain.corners[i].y = 7;
    plain.area = 0x4142;
    self->mine = plain;
    self->mine.corners[i - 1].x = -3;
    shapes["one"] = self->mine;
    shapes["one"].corners[i].y++;
    printf("%d %d %s\n", shapes["one"].corners[1].x, shapes["one"].corners[i].y, shapes["one"].raw);
    shapes["one"] = 0;
    printf("%d %d\n", shapes["one"].area, shapes["other"].kind);

    flags = alloca(sizeof(struct flags));
    flags->low = 5;
    flags->mid = -2;
    flags->high = -1;
    printf("%x %d %d %d\n", *(uint32_t *)flags, flags->low, flags->mid, flags->high);
    exit(0);
}
