/* A remainder has the dividend's sign, as in C, whether or not the operands are constants. */
BEGIN
{
    seven = 7;
    three = 3;
    printf("%d %d %d %d\n", seven % three, -seven % three, seven % -three, -seven % -three);
    printf("%d %d\n", 7 % -3, seven / -three);
    exit(0);
}
