/*
 * The bytes that are asked of malloc and its relatives, by stack
 *
 * Usage: dtracy --tool malloc (-p PID | -c COMMAND) [STACKS]
 * Works on: any process that allocates through a shared glibc
 * Uses: lib/report.d
 *
 * This counts requests, freed or not. A realloc counts with its whole new size.
 */

/* glibc hands a request for this alignment or less to malloc, as it does a realloc of NULL. */
inline int NATURAL_ALIGNMENT = 16;

this uint64_t size;

pid$target:libc:malloc:entry { this->size = arg0; }
pid$target:libc:calloc:entry { this->size = arg0 * arg1; }
pid$target:libc:realloc:entry { this->size = arg0 ? arg1 : 0; }
pid$target:libc:posix_memalign:entry { this->size = arg1 > NATURAL_ALIGNMENT ? arg2 : 0; }

/* memalign and aligned_alloc may be one function, which one description matches only once. */
pid$target:libc:[ma][el][mi][ag][ln]*:entry
{
    this->size = arg0 > NATURAL_ALIGNMENT ? arg1 : 0;
}

pid$target:libc:malloc:entry, pid$target:libc:calloc:entry, pid$target:libc:realloc:entry,
pid$target:libc:posix_memalign:entry, pid$target:libc:[ma][el][mi][ag][ln]*:entry
/this->size/
{
    this->stack = jstack();
    @bytes[this->stack] = sum(this->size);
    @calls[this->stack] = count();
    has_events = 1;
}

END
/has_events/
{
    setopt("aggrows", lltostr(STACKS));
    printa("\n%@d bytes in %@d calls%-4k", @bytes, @calls);
}

END
/!has_events/
{
    printf("Nothing was asked of glibc's malloc. The program may have an allocator of its own.\n");
}
