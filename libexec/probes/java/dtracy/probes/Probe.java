package dtracy.probes;

/** One probe of a provider. */
public interface Probe {
    /** Whether a tracer is listening, so that costly arguments are worth working out. */
    boolean isEnabled();

    /**
     * Fires the probe, as its method does.
     *
     * @throws IllegalArgumentException if it is enabled, and the arguments are not the method's
     */
    void trigger(Object... arguments);
}
