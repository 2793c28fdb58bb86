/* @stderr: cannot normalize() by zero */
int zero;

BEGIN
{
	@ = sum(6);
	normalize(@, zero);
	printa("%@d\n", @);
	exit(0);
}
