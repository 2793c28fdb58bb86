/* The signals that end tracing: SIGINT, SIGTERM and SIGHUP. */
#pragma once

#include "lang/support/error.h"

struct signals {
    int fd; /* readable when one has come */
};

/* Call before starting a thread. SIGPIPE and SIGXFSZ become errors of the write instead. */
bool signals_catch(struct signals *signals, struct error *error);
/* Whether SIGINT has come. */
bool signals_has_interrupt(void);
/* Forgets those that have come, and lets the next one kill the process. */
void signals_release(struct signals *signals);
void signals_close(struct signals *signals);
