BEGIN { @total[pid] = count(); @total[execname] = count(); }
