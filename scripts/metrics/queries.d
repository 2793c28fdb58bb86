/* The queries of every PostgreSQL server on the machine, and how their transactions end. */

postgresql*:::query-start
{
    self->started = timestamp;
}

postgresql*:::query-done
/self->started/
{
    @query_nanoseconds = quantize(timestamp - self->started);
    self->started = 0;
}

postgresql*:::transaction-commit,
postgresql*:::transaction-abort
{
    this->outcome = probename == "transaction-commit" ? "commit" : "abort";
    @transactions[this->outcome] = count();
}
