/* @options: -x defaultargs -- -5 word 'two words' BEGIN */
$4
{
    word = 3;
    printf("%d %d %s|%s|%s\n", $1, $2, $$2, $3, $$1);
    printf("%d [%s] %d\n", $5, $$6, $pid == pid);
    exit(0);
}
