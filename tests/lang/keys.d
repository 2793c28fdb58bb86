/* Chars are a key as text, and unsigned bytes as bytes. */
char text[4];
uint8_t address[4];

BEGIN
{
    text[0] = 'a';
    text[3] = address[3] = 1;
    by_text[text]++;
    by_address[address]++;
    text[3] = address[3] = 2;
    printf("%d %d\n", ++by_text[text], ++by_address[address]);
    by_number[0] = 1;
    printf("%d\n", by_number[1L << 32]);
    exit(0);
}
