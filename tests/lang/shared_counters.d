/* @target: typed_calls.c */
short narrow;
struct { long calls[2]; } totals;

pid$target:a.out:step:entry
{
    calls++;
    narrow--;
    totals.calls[self->turn++ % 2] += 3;
    by_name[probefunc] += 2;
}

END
{
    printf("%d %d %d %d\n", calls, narrow, totals.calls[1], by_name["step"]);
}
