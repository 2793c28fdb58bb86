package dtracy.probes;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Owns a provider of the C library. Testing a probe takes no lock, so only the garbage collector
 * knows when the last thread has left, and it is what frees the provider.
 */
final class Handle {
    private static final Cleaner CLEANER = Cleaner.create();

    /** Each keeps a few memory mappings, which a process can run out of long before its heap. */
    private static final int MOST_LEFT_OVER = 1024;
    private static final AtomicInteger LEFT_OVER = new AtomicInteger();

    final long address;
    private final AtomicBoolean isUnloaded = new AtomicBoolean();

    Handle(long provider) {
        address = provider;
        AtomicBoolean wasCounted = isUnloaded;
        CLEANER.register(this, () -> {
            Library.free(provider);
            if (wasCounted.get()) {
                LEFT_OVER.decrementAndGet();
            }
        });
    }

    void unload() {
        try {
            if (!isUnloaded.getAndSet(true)) {
                Library.unload(address);
                if (LEFT_OVER.incrementAndGet() % MOST_LEFT_OVER == 0) {
                    System.gc();
                }
            }
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}
