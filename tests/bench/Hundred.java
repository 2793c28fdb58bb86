import java.util.Scanner;

/** Like Calls.java, but a step is a hundred calls, of which one is to step(). */
public class Hundred {
    long state = 1;

    void stir(int number) {
        state = state * 6364136223846793005L + number;
    }

    void step(int number) {
        state ^= number;
    }

    void burst() {
        state++;
    }

    void run(int steps) {
        for (int number = 0; number < steps; number++) {
            for (int call = 0; call < 99; call++)
                stir(call);
            step(number);
        }
    }

    public static void main(String[] arguments) {
        Hundred hundred = new Hundred();
        for (Scanner input = new Scanner(System.in); input.hasNextInt();) {
            int steps = input.nextInt();
            hundred.burst();
            long start = System.nanoTime();
            hundred.run(steps);
            System.out.println(System.nanoTime() - start);
        }
    }
}
