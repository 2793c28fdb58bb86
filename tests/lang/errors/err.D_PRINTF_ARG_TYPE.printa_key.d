BEGIN { @total[pid] = count(); printa("%s %@d", @total); }
