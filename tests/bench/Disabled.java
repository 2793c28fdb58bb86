import dtracy.probes.Provider;
import dtracy.probes.ProviderFactory;
import dtracy.probes.ProviderName;
import java.util.Scanner;

/** Like disabled.c. */
public class Disabled {
    @ProviderName("bench")
    interface Bench extends Provider {
        void step(String item, long n);

        void burst(long n);
    }

    static long time(Bench bench, long steps) {
        long start = System.nanoTime();
        for (long n = 0; n < steps; n++) {
            bench.step("tea", n);
        }
        return System.nanoTime() - start;
    }

    public static void main(String[] arguments) {
        Bench bench = ProviderFactory.getDefaultFactory().createProvider(Bench.class);
        for (int i = 0; i < 20000; i++) {
            time(bench, 1000);
        }
        for (Scanner in = new Scanner(System.in); in.hasNextLong();) {
            long steps = in.nextLong();
            bench.burst(steps);
            System.out.println(time(bench, steps));
        }
    }
}
