BEGIN
{
	@spread = stddev(100); @spread = stddev(300);
	@debt = sum(-100);
	@least = min(5);
	normalize(@spread, 10);
	normalize(@debt, 10);
	clear(@least);
	printa("%@d %@d %@d\n", @spread, @debt, @least);
	exit(0);
}
