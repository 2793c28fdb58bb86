long row[4];
BEGIN { trace(row[0, 1]); }
