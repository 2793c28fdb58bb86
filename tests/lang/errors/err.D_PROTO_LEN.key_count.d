BEGIN { @total[pid] = count(); @total = count(); }
