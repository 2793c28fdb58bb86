long row[4];
BEGIN { trace(row[-1]); }
