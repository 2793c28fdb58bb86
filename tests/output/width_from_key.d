BEGIN
{
	@[6, "right"] = sum(1);
	@[-6, "left"] = sum(2);
	printa("[%*s] %@d\n", @);
	exit(0);
}
