/* The delimiter that ends a token belongs to the rest. */
BEGIN
{
    printf("[%s]", strtok("key=a=b;tail", "="));
    printf("[%s]", strtok(NULL, ";"));
    printf("[%s]", strtok(NULL, ";"));
    printf("%d\n", strtok(NULL, ";") == NULL);
    exit(0);
}
