BEGIN
{
	@["a"] = sum(100); @["b"] = sum(200); @["c"] = sum(300); @["d"] = sum(-400);
	normalize(@, 100);
	printa("%s=%@d ", @); printf("normalized\n");
	denormalize(@);
	trunc(@, 3);
	printa("%s=%@d ", @); printf("the greatest three\n");
	trunc(@, -2);
	printa("%s=%@d ", @); printf("the least two\n");
	clear(@);
	@["a"] = sum(1);
	printa("%s=%@d ", @); printf("cleared, then added to\n");
	trunc(@);
	printa("%s=%@d ", @); printf("emptied\n");
	exit(0);
}
