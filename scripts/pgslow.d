/*
 * Slow PostgreSQL queries: each as it ends, and their totals
 *
 * Usage: dtracy --tool pgslow -p POSTMASTER_PID [MILLISECONDS]
 * Works on: PostgreSQL
 *
 * A query is slow if it took at least MILLISECONDS (100). All connections are traced, present and
 * future. Prepared statements count, and so do queries that fail or are cancelled.
 */

#pragma D option quiet
#pragma D option defaultargs
#pragma D option follow
#pragma D option strsize=4k
#pragma D option aggsortrev
#pragma D option aggrows=20

inline int64_t THRESHOLD = ($$1 != "" ? $1 : 100) * 1000000;

long queries;
long slow;
self uint64_t start;
self string query;
self int has_run;

BEGIN
{
    printf("%-20s %8s %14s  %s\n", "ENDED", "PID", "TOOK", "QUERY");
}

/*
 * query-start and query-done miss prepared statements and failures, but the status that a backend
 * reports does not. It is repeated for the parse, the bind and the execution of one statement.
 */
postgresql$target:::statement-status
/self->start && (self->has_run || args.status != self->query)/
{
    this->took = timestamp - self->start;
    self->start = 0;
    queries++;
    @microseconds = quantize(this->took / 1000);
    if (this->took >= THRESHOLD) {
        this->line = __replace(self->query, '\n', ' ');
        slow++;
        @total[this->line] = sum(this->took);
        @longest[this->line] = max(this->took);
        @runs[this->line] = count();
        printf("%Y %8d %7d.%03d ms  %s\n", walltimestamp, pid, this->took / 1000000,
               this->took / 1000 % 1000, this->line);
    }
}

postgresql$target:::statement-status
/!self->start && args.status != ""/
{
    self->query = args.status;
    self->has_run = 0;
    self->start = timestamp;
}

postgresql$target:::query-execute-done
{
    self->has_run = 1;
}

END
/slow/
{
    normalize(@total, 1000000);
    normalize(@longest, 1000000);
    printf("\n%10s %12s %8s  %s\n", "TOTAL(ms)", "LONGEST(ms)", "RUNS", "SLOW QUERY");
    printa("%@10d %@12d %@8d  %.200s\n", @total, @longest, @runs);
}

END
{
    if (queries)
        printa("\nAll queries by microseconds:%@d", @microseconds);
    printf("%d of %d queries took %d ms or more.\n", slow, queries, THRESHOLD / 1000000);
}
