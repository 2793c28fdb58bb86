inline int hen = egg; inline int egg = hen;
BEGIN { trace(hen); }
