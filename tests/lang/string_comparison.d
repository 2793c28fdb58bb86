/* Short literals are compared a word at a time, so lengths around 8 matter. */
BEGIN
{
    s = "a long leftover in the variable's room";
    s = "1234567";
    printf("%d%d%d ", s == "123456", s == "1234567", s == "12345678");
    s = "12345678";
    printf("%d%d%d ", s == "1234567", s == "12345678", "123456789" == s);
    s = "12345678abcdefgh!";
    printf("%d%d%d ", s != "12345678abcdefgh", s != "12345678abcdefgh!", s != "12345678abcdefgX!");
    printf("%d%d%d\n", s < "2", s > "12345678", "\xe9" > s);
    exit(0);
}
