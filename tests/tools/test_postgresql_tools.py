"""The tools on a running server, which listens on a socket in its own folder."""

from harness import run, start, start_dtracy, wait_until
from harness.postgres import AS_POSTGRES, POSTGRES
from tools.workloads import table


def trace(data):
    server = start(*AS_POSTGRES.split(), POSTGRES / "postgres", "-F", "-D", data, "-k", data,
                   "-h", "", ready="ready to accept", cwd=data)
    login = ["-h", data, "-U", "postgres"]
    psql = [POSTGRES / "psql", "-XAt", *login]
    holder = start(*psql)
    holder.send("select pg_advisory_lock(1), 'held';\n")
    holder.wait_for("held")
    tracers = [start_dtracy("--tool", "pgslow", "-p", server.pid),
               start_dtracy("--tool", "locks", "--follow", "-p", server.pid)]

    waiter = start(*psql, "-c", "select pg_advisory_lock(1)")
    waiting = "select count(*) from pg_locks where not granted"
    wait_until(lambda: run(*psql, "-c", waiting).rows == [["1"]], "the wait for the lock")
    holder.send("select\npg_sleep(0.15);\n")
    holder.wait()
    waiter.wait()
    run(*psql, "-c", "set statement_timeout = 150", "-c", "select pg_sleep(60)", status=1)
    run(POSTGRES / "pgbench", *login, "-n", "-M", "prepared", "-t", 3, "-f", "-", "postgres",
        stdin="select pg_sleep(0.11)\n")
    results = [table(tracer.interrupt().stdout) for tracer in tracers]
    server.interrupt()
    return results


def test_slow_queries_and_locks(cluster):
    queries, locks = trace(cluster)
    for query, least, runs in [("select pg_sleep(0.15);", 150, 1), ("select pg_sleep(60)", 149, 1),
                               ("select pg_advisory_lock(1)", 150, 1),
                               ("select pg_sleep(0.11)", 330, 3)]:
        assert queries[query][2] == runs and least <= queries[query][0] < 60000
    assert locks["Lock:advisory"][2] == 1 and locks["Lock:advisory"][0] >= 150000
