BEGIN { @total[pid][tid] = count(); }
