/* @stderr: fault.d:7: error on probe ID 1 (dtrace:::BEGIN): divide-by-zero */
/* @stderr: printf("%d\n", 1 / zero); */
int zero;

BEGIN
{
	printf("%d\n", 1 / zero);
}

BEGIN
{
	printf("tracing goes on\n");
	exit(0);
}
