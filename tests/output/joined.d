BEGIN
{
	@calls["open"] = sum(3); @calls["read"] = sum(9); @calls["stat"] = sum(3);
	@bytes["read"] = sum(100); @bytes["stat"] = sum(700); @bytes["write"] = sum(50);
	printa("%-6s %@3d %@4d\n", @calls, @bytes);
	printa(@calls, @bytes);
}

BEGIN
{
	setopt("aggsortpos", "1");
	printa("by bytes: %s %@d %@d\n", @calls, @bytes);
	setopt("aggsortkey");
	setopt("aggsortrev");
	printa("by key, reversed: %s %@d %@d\n", @calls, @bytes);
	exit(0);
}
