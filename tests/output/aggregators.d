BEGIN
{
	@count["b"] = count(); @count["a"] = count(); @count["b"] = count();
	@sum[1] = sum(10); @sum[1] = sum(5); @sum[3] = sum(4);
	@min = min(4); @min = min(-9);
	@max = max(-4); @max = max(-9);
	@avg["x", 1L] = avg(3); @avg["x", 1L] = avg(8);
	@stddev = stddev(10); @stddev = stddev(20); @stddev = stddev(60);
	exit(0);
}
