BEGIN { trace(curpsinfo->pr_pdi); }
