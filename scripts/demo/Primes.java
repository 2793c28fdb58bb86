/** The program that {@code ./bootstrap demo} traces. */
public class Primes {
    static boolean divides(int divisor, int number) {
        return number % divisor == 0;
    }

    static boolean isPrime(int number) {
        for (int divisor = 2; divisor * divisor <= number; divisor++) {
            if (divides(divisor, number)) {
                return false;
            }
        }
        return true;
    }

    public static void main(String[] args) {
        int primes = 0;
        for (int number = 2; number <= 50_001; number++) {
            if (isPrime(number)) {
                primes++;
            }
        }
        System.out.printf("Found %d primes.%n", primes);
    }
}
