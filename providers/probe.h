/* What a provider offers: probes, the sites at which they fire, and where the arguments are. */
#pragma once

#include "lang/program.h"
#include "providers/x86/registers.h"

enum location_kind {
    LOCATION_CONSTANT,   /* offset */
    LOCATION_REGISTER,   /* (base >> shift) + offset */
    LOCATION_MEMORY,     /* at base + index * scale + offset in the traced process */
    LOCATION_SITE_VALUE, /* the site's `value`: sites that differ only in it share their code */
    LOCATION_EVENT,      /* argument number `offset` of the site's kernel event */
    LOCATION_UNREADABLE, /* for `reason` */
};

/* The low `size` bytes count, extended by is_signed. REGISTER_IP holds the site's address. */
struct location {
    enum location_kind kind;
    uint8_t size;
    bool is_signed;
    uint8_t shift;
    uint8_t scale;
    enum cpu_register base, index; /* REGISTER_NONE when absent */
    int64_t offset;
    const char *reason;
};

enum site_kind {
    SITE_BEGIN,
    SITE_END,
    SITE_ERROR,
    SITE_TICK,           /* `value` is the interval in nanoseconds */
    SITE_PROFILE,        /* likewise */
    SITE_SYSCALL_ENTRY,  /* `value` is the call's number */
    SITE_SYSCALL_RETURN, /* likewise */
    SITE_INSTRUCTION,    /* in `object` */
    SITE_TRACEPOINT,     /* the kernel's `event` */
};

struct site {
    enum site_kind kind;
    int64_t value;
    const char *event;
    const struct object *object;
    uint64_t file_offset;
    uint64_t semaphore_offset; /* in the file; 0 for none */
    uint8_t rank;              /* sites on one instruction fire from the lowest rank up */
    /* The raw arguments. The back end knows those of ticks, profiles, ERROR and syscall returns. */
    const struct location *arguments;
    size_t argument_count;
};

enum {
    PROBE_ID_BEGIN = 1,
    PROBE_ID_END,
    PROBE_ID_ERROR,
};

/* A probe in an object is the same probe in every process. It never moves or changes its names. */
struct probe {
    uint32_t id;
    const char *parts[4]; /* by enum probe_part; the provider's is without a pid */
    bool is_per_process;  /* its provider's name is followed by a pid */
    const struct site *sites;
    size_t site_count;
};

typedef VECTOR(const struct probe *) probe_list;
