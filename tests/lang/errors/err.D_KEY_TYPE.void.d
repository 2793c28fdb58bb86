BEGIN { @total[exit(0)] = count(); }
