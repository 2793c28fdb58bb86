import java.util.Scanner;

/** Like workload.c, on Java: reads a number of steps, does them, and prints the nanoseconds. */
public class Calls {
    long total;

    void step(int number) {
        total += number;
    }

    public static void main(String[] arguments) {
        Calls calls = new Calls();
        for (Scanner input = new Scanner(System.in); input.hasNextInt();) {
            int steps = input.nextInt();
            long start = System.nanoTime();
            for (int number = 0; number < steps; number++)
                calls.step(number);
            System.out.println(System.nanoTime() - start);
        }
    }
}
