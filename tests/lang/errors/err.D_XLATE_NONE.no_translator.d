struct view { int a; };
BEGIN { trace(xlate < struct view > (1).a); }
