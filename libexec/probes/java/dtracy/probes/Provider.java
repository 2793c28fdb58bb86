package dtracy.probes;

import java.lang.reflect.Method;

/**
 * The parent of an interface whose methods are probes. Each returns void, and takes primitives,
 * their boxes and strings. Any thread may call any method at any time.
 */
public interface Provider {
    /** The probe that a method of the interface fires, or null if it is no such method. */
    Probe getProbe(Method method);

    /** Takes the probes away; calls then do nothing. So does the garbage collector, in time. */
    void dispose();
}
